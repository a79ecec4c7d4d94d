# @package _global_
defaults:
  - override /tune: table5

model: {name: mlp, layers: 2}
