# @package _global_
defaults:
  - override /tune: table5

model: {name: twohop, layers: 4}
