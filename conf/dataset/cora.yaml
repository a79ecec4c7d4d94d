# @package _global_
defaults:
  - override /dataset/kind: nodes

dataset:
  source: planetoid
  _target_: lrgnn.data.readers.planetoid.load_planetoid
  name: Cora
  url: https://github.com/kimiyoung/planetoid/raw/master/data
  counts: [1, 2708, 5278]
model: {pool: macro, bag_of_words: true}
