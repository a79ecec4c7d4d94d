# @package _global_
defaults:
  - override /tune: table5

model: {name: sagpool, layers: 2}
