# @package _global_
# What experiment=peptides spends.
defaults: [standard, _self_]
budget: peptides
search: {steps: 80}
counts:
  own: {search_epochs: 12, candidate_epochs: 4, epochs: 160}
