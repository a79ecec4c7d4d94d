# @package _global_
# Minutes on a laptop.
budget: standard
search: {seeds: 2, epochs: 16, candidate_epochs: 8, samples: 16, population: 60, parents: 12, rounds: 5}
tune: {trials: 3, folds: 2, epochs: 6, screen_epochs: 6}
train: {epochs: 30}

