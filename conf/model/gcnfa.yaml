# @package _global_
defaults:
  - override /tune: table5

model: {name: gcnfa, layers: 8}
