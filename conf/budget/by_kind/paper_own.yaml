# @package _global_
search: {epochs: 100, candidate_epochs: 100}
tune: {trials: 20, epochs: 100}
train: {epochs: 100, hidden: 64}
