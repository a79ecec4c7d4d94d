# @package _global_
search: {epochs: 2, candidate_epochs: 1}
tune: {trials: 2, epochs: 1}
train: {epochs: 1, hidden: 16}
