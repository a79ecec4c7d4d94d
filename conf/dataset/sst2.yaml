# @package _global_
defaults:
  - override /dataset/kind: text

dataset:
  source: sst2
  _target_: lrgnn.applied.readers.texts.read_sst
  name: SST-2
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
