# @package _global_
defaults:
  - override /dataset/kind: nodes

dataset:
  source: planetoid
  _target_: lrgnn.data.readers.planetoid.load_planetoid
  name: Pubmed
  url: https://github.com/kimiyoung/planetoid/raw/master/data
  counts: [1, 19717, 44324]
model: {pool: micro, bag_of_words: true}
