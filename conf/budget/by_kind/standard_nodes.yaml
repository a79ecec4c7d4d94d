# @package _global_
# An epoch on one graph is one step, so there are many more of them.
dataset: {search_hidden: 64}
search:
  seeds: 2
  epochs: 10
  steps: 200
  population: 500
  parents: 100
  finalists: 8
  candidate_epochs: 200
tune: {trials: 9, epochs: 200, screen_epochs: 200, hidden: [32, 64]}
train: {epochs: 200, hidden: 64}
