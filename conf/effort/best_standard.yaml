# @package _global_
search: {seeds: 4, hidden: 32, candidate_epochs: 15}
tune: {trials: 13, folds: 5, epochs: 25, screen_epochs: 25, hidden: [32]}
train: {epochs: 25, hidden: 32, ensemble: 5}
