# @package _global_
defaults:
  - override /dataset/kind: text

dataset:
  source: corpus
  _target_: lrgnn.applied.readers.texts.read_corpus
  name: yahoo_answers
  max_length: 1024
  train_hidden: 32
