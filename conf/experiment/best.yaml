# @package _global_
# The most accurate recipe for whole graphs. The search and the tuning fit it to each dataset.
defaults:
  - override /search: measured
  - override /aggregator: [gcn, gin]
  - override /effort: best_${budget}

ops: 4
model: {colours: 7}
train: {dropout: 0.3, colour_dropout: 0.7, label_smoothing: 0.2}
tune:
  dropout: [0.1, 0.2, 0.3, 0.4, 0.5]
  colour_dropout: [0.7, 0.85, 0.95]
  optimizer: [adam]
  lr: [0.002, 0.01]
  weight_decay: [0.0, 0.0]
