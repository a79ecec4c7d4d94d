# @package _global_
dataset: {search_hidden: 16}
model: {layers: 2}
search:
  seeds: 1
  epochs: 2
  steps: 5
  paths: 1
  population: 4
  parents: 2
  finalists: 1
  batch_size: 512
  candidate_epochs: 1
tune: {trials: 0, hidden: [64, 128]}
train: {epochs: 1, validations: 1, hidden: 16, batch_size: 512}
