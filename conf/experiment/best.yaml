# @package _global_
# Colours and an ensemble, for whole graphs. The search and the tuning fit it to each dataset.
defaults:
  - override /search: measured
  - override /block: paper
  - override /aggregator: [gcn, gin]
  - override /budget: best

ops: 4
model: {colours: 7}
train:
  ensemble: 5
  optimizer: adam
  lr: 0.005
  scheduler: cosine
  averaging: 0.0
  he_init: false
  warm_up: 0.0
  dropout: 0.3
  colour_dropout: 0.7
  label_smoothing: 0.2
tune:
  try_widest: false
  margin: 0.0
  prune: true
  dropout: [0.0, 0.3]
  colour_dropout: [0.7, 0.95, 1.0]
  optimizer: [adam]
  lr: [0.003, 0.008]
  weight_decay: [0.0, 0.0]
