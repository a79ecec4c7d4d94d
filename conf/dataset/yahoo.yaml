# @package _global_
defaults:
  - kind: text
  - _self_

dataset:
  source: corpus
  _target_: lrgnn.data.readers.texts.read_corpus
  name: yahoo_answers
  max_length: 1024
  train_hidden: 32
