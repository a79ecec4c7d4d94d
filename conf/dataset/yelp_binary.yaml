# @package _global_
defaults:
  - kind: text
  - _self_

dataset:
  source: corpus
  _target_: lrgnn.data.readers.texts.read_corpus
  name: yelp_review_polarity
  max_length: 512
  train_hidden: 64
