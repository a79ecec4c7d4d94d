# @package _global_
defaults:
  - override /dataset/kind: text

dataset:
  source: corpus
  _target_: lrgnn.applied.readers.texts.read_corpus
  name: yelp_review_full
  max_length: 512
  train_hidden: 64
