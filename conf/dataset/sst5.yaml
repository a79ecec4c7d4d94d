# @package _global_
defaults:
  - kind: text
  - _self_

dataset:
  source: sst5
  _target_: lrgnn.data.readers.texts.read_sst
  name: SST-5
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
