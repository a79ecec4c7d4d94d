# @package _global_
defaults:
  - override /domain: text

dataset:
  source: corpus
  name: yahoo_answers
  max_length: 1024
  train_hidden: 32
