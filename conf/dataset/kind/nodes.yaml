# @package _global_
# The examples are nodes. Few of them have labels, so the recipe regularises strongly.
defaults:
  - override /model: autoattend

dataset:
  batch_size: 100000  # all nodes at once
model: {layers: 2}
search:
  dropout: 0.7
  lr: [0.005, 0.005]
  weight_decay: 0.0005
train:
  dropout: 0.7
  optimizer: adam
  lr: 0.01
  weight_decay: 0.0005
  warm_up: 0.0
  label_smoothing: 0.3
  consistency: 3.0
tune:
  dropout: [0.4, 0.5, 0.6, 0.7, 0.8]
  optimizer: [adam]
  lr: [0.005, 0.03]
  weight_decay: [0.0002, 0.002]
  pooling: []
  try_widest: false
  margin: 0.0
  prune: true
protocol: {repeats: 10}
