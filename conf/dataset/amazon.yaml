# @package _global_
defaults:
  - kind: text
  - _self_

dataset:
  source: corpus
  _target_: lrgnn.data.readers.texts.read_corpus
  name: amazon_review_polarity
  max_length: 256
  train_hidden: 128
