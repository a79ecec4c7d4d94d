# @package _global_
# The examples are nodes. Few of them have labels, so the recipe regularises strongly.
defaults:
  - override /model: autoattend

dataset:
  batch_size: 100000  # all nodes at once
  search_hidden: ${counts.nodes.search_hidden}
model: {layers: 2}
search:
  seeds: ${counts.nodes.seeds}
  epochs: ${counts.nodes.search_epochs}
  steps: ${counts.nodes.steps}
  population: ${counts.nodes.population}
  parents: ${counts.nodes.parents}
  finalists: ${counts.nodes.finalists}
  candidate_epochs: ${counts.nodes.epochs}
  dropout: 0.7
  lr: [0.005, 0.005]
  weight_decay: 0.0005
train:
  epochs: ${counts.nodes.epochs}
  hidden: ${counts.nodes.hidden}
  dropout: 0.7
  optimizer: adam
  lr: 0.01
  weight_decay: 0.0005
  warm_up: 0.0
  label_smoothing: 0.3
  consistency: 3.0
tune:
  trials: ${counts.nodes.trials}
  epochs: ${counts.nodes.epochs}
  screen_epochs: ${counts.nodes.epochs}
  hidden: ${counts.nodes.widths}
  dropout: [0.4, 0.5, 0.6, 0.7, 0.8]
  optimizer: [adam]
  lr: [0.005, 0.03]
  weight_decay: [0.0002, 0.002]
  pooling: []
  try_widest: false
  margin: 0.0
  prune: true
protocol: {repeats: 10}
