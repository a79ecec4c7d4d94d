# @package _global_
# What experiment=peptides spends.
defaults: [standard, _self_]
budget: peptides
search: {steps: 80, epochs: 12, candidate_epochs: 4}
tune: {trials: 0, epochs: 30}
train: {epochs: 160}
