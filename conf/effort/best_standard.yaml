# @package _global_
search: {seeds: 4, hidden: 32, candidate_epochs: 15}
tune: {folds: 5, epochs: 15, screen_epochs: 15, hidden: [32]}
train: {epochs: 15, hidden: 32, ensemble: 5}
