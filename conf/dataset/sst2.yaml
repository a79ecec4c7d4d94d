# @package _global_
defaults:
  - kind: text
  - _self_

dataset:
  source: sst2
  _target_: lrgnn.data.readers.texts.read_sst
  name: SST-2
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
