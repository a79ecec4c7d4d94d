# @package _global_
# Minutes on a laptop.
budget: standard
search: {seeds: 2, epochs: 16, candidate_epochs: 6, samples: 16, population: 60, parents: 12, rounds: 5}
tune: {trials: 3, folds: 2, epochs: 5, screen_epochs: 6}
train: {epochs: 16}

