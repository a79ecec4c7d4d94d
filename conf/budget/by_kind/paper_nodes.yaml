# @package _global_
dataset: {search_hidden: 64}
search:
  seeds: 1
  epochs: 10
  steps: 200
  population: 500
  parents: 100
  finalists: 1
  candidate_epochs: 300
tune: {trials: 20, epochs: 300, screen_epochs: 300, hidden: [8, 16, 32, 64, 128, 256]}
train: {epochs: 300, hidden: 64}
