# @package _global_
defaults:
  - override /tune: table5

model: {name: gin, layers: 5}
