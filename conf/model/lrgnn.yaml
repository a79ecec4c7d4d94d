name: lrgnn
lstm_width: 8  # for each direction; wide is the authors' (inputs x hidden) / 2
