# @package _global_
# What experiment=best spends.
defaults: [standard, _self_]
budget: best
search: {seeds: 4, epochs: 10, candidate_epochs: 15}
tune: {trials: 13, folds: 5, epochs: 25, screen_epochs: 25, hidden: [32]}
train: {epochs: 25, hidden: 32}
