# @package _global_
# The examples are texts.
defaults:
  - override /model: autoattend

dataset:
  inputs: text
  batch_size: 128
  search_hidden: ${counts.text.search_hidden}
model:
  pool: text
  layers: ${counts.text.layers}
search:
  seeds: 1
  epochs: ${counts.text.search_epochs}
  steps: ${counts.text.steps}
  paths: ${counts.text.paths}
  population: ${counts.text.population}
  parents: ${counts.text.parents}
  finalists: ${counts.text.finalists}
  candidate_epochs: 1
  batch_size: ${oc.select:counts.text.batch_size,${dataset.batch_size}}
  dropout: 0.1
  lr: [0.002, 0.0005]
  weight_decay: 0.0
train:
  epochs: ${counts.text.epochs}
  validations: ${counts.text.validations}
  hidden: ${counts.text.hidden}
  batch_size: ${oc.select:counts.text.batch_size,${dataset.batch_size}}
  dropout: 0.1
  optimizer: adam
  lr: 0.001
  warm_up: 0.0
  label_smoothing: 0.0
trainer: {gradient_clip_val: 1.0}
tune:
  trials: 0
  hidden: [64, 128]
  dropout: [0.1, 0.2, 0.3]
  optimizer: [adam]
  lr: [0.0005, 0.005]
  weight_decay: [0.0, 0.0]
  try_widest: false
