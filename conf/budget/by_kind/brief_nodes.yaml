# @package _global_
dataset: {search_hidden: 32}
search:
  seeds: 1
  epochs: 5
  steps: 100
  population: 30
  parents: 8
  finalists: 2
  candidate_epochs: 100
tune: {trials: 5, epochs: 100, screen_epochs: 100, hidden: [16, 32]}
train: {epochs: 100, hidden: 32}
