# @package _global_
dataset: {search_hidden: 16}
search:
  seeds: 1
  epochs: 2
  steps: null
  population: 4
  parents: 2
  finalists: 1
  candidate_epochs: 1
tune: {trials: 2, epochs: 1, screen_epochs: 1, hidden: [8, 16]}
train: {epochs: 1, hidden: 16}
