# @package _global_
defaults:
  - override /dataset/kind: text

dataset:
  source: sst5
  _target_: lrgnn.applied.readers.texts.read_sst
  name: SST-5
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
