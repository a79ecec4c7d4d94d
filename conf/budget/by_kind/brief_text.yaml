# @package _global_
dataset: {search_hidden: 32}
model: {layers: 4}
search:
  seeds: 1
  epochs: 2
  steps: 200
  paths: 1
  population: 30
  parents: 8
  finalists: 1
  candidate_epochs: 1
tune: {trials: 0, hidden: [64, 128]}
train: {epochs: 2, validations: 1, hidden: 32}
