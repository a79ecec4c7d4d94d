# @package _global_
defaults:
  - override /dataset/kind: text

dataset:
  source: corpus
  _target_: lrgnn.applied.readers.texts.read_corpus
  name: dbpedia
  max_length: 256
  train_hidden: 256
