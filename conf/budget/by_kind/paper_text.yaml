# @package _global_
dataset: {search_hidden: 64}
model: {layers: 24}
search:
  seeds: 1
  epochs: 10
  steps: null
  paths: 16
  population: 500
  parents: 100
  finalists: 1
  candidate_epochs: 1
tune: {trials: 0, hidden: [64, 128]}
train: {epochs: 10, validations: 1, hidden: "${oc.select:dataset.train_hidden,256}"}
