# @package _global_
defaults:
  - override /tune: table5

model: {name: gcn, layers: 8}
