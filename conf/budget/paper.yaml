# @package _global_
budget: paper
search: {epochs: 100, seeds: 5, samples: 100, candidate_epochs: 100, population: 500, parents: 100, rounds: 5}
tune: {trials: 20, folds: 10, epochs: 100, screen_epochs: 20}
train: {epochs: 100}
