# @package _global_
search: {epochs: 15, candidate_epochs: 5}
tune: {trials: 0, epochs: 15}
train: {epochs: 30, hidden: 32}
