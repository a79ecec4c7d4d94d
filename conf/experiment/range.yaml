# @package _global_
# What command=range trains: short chains, with no encodings that see further than their depth.
defaults:
  - override /dataset/kind: own
  - override /aggregator: [gine, maxpool]

command: range
ops: 16
model: {walks: 0}
train:
  epochs: ${search.candidate_epochs}
  hidden: ${dataset.search_hidden}
