# @package _global_
# A CSV or TSV of texts, by dataset.path= and dataset.targets=.
defaults:
  - override /domain: text

dataset:
  source: text
  batch_size: 32
