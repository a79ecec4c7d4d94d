# @package _global_
dataset: {search_hidden: 64}
model: {layers: 6}
search:
  seeds: 1
  epochs: 4
  steps: 300
  paths: 2
  population: 100
  parents: 20
  finalists: 2
  candidate_epochs: 1
tune: {trials: 0, epochs: 6, hidden: [64, 128]}
train: {epochs: 3, validations: 5, hidden: "${oc.select:dataset.train_hidden,128}"}
