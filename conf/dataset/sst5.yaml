# @package _global_
defaults:
  - override /domain: text

dataset:
  source: sst5
  name: SST-5
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
