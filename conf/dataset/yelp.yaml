# @package _global_
defaults:
  - override /domain: text

dataset:
  source: corpus
  name: yelp_review_full
  max_length: 512
  train_hidden: 64
