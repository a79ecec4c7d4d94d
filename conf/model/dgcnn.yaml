# @package _global_
defaults:
  - override /tune: table5

model: {name: dgcnn, layers: 8}
tune: {pooling: []}  # It has its own readout.
