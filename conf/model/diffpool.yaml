# @package _global_
defaults:
  - override /tune: table5

model: {name: diffpool, layers: 2}
