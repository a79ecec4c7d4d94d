# @package _global_
defaults:
  - override /tune: table5

model: {name: graphtrans, layers: 3}
tune: {pooling: []}  # It has its own readout.
