# @package _global_
search: {epochs: 20, steps: 80, candidate_epochs: 6}
train: {epochs: 150, hidden: 96}
