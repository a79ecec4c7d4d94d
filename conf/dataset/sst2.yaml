# @package _global_
defaults:
  - override /domain: text

dataset:
  source: sst2
  name: SST-2
  url: https://nlp.stanford.edu/sentiment
  max_length: 64
