# @package _global_
# A network may find the rule only late in its training.
search: {candidate_epochs: 8}
tune: {epochs: 6}
train: {epochs: 30}
