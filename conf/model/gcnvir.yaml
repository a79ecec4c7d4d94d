# @package _global_
defaults:
  - override /tune: table5

model: {name: gcnvir, layers: 8}
