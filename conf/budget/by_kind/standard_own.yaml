# @package _global_
# Short trials say little about a longer training, so there are none.
search: {epochs: 24, candidate_epochs: 10}
tune: {trials: 0, epochs: 30}
train: {epochs: 60, hidden: 64}
