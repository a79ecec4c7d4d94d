name: lrgnn
lstm_width: 8  # for each direction; wide is the authors' (inputs x hidden) / 2
readout_norm: true  # batch norm after the readout; the authors have none
