# @package _global_
defaults:
  - override /domain: text

dataset:
  source: corpus
  name: dbpedia
  max_length: 256
  train_hidden: 256
