name: lrgnn
