# @package _global_
defaults:
  - override /domain: text

dataset:
  source: corpus
  name: amazon_review_polarity
  max_length: 256
  train_hidden: 128
