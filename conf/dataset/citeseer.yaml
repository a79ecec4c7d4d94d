# @package _global_
defaults:
  - override /dataset/kind: nodes

dataset:
  source: planetoid
  _target_: lrgnn.data.readers.planetoid.load_planetoid
  name: Citeseer
  url: https://github.com/kimiyoung/planetoid/raw/master/data
  counts: [1, 3327, 4552]
model: {pool: micro, bag_of_words: true}
