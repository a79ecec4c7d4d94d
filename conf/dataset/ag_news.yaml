# @package _global_
defaults:
  - override /domain: text

dataset:
  source: corpus
  name: ag_news
  max_length: 256
  train_hidden: 256
