# @package _global_
search: {seeds: 4, hidden: 32, candidate_epochs: 20}
tune: {folds: 4, epochs: 20, screen_epochs: 20, hidden: [32]}
train: {epochs: 20, hidden: 32, ensemble: 5}
