# @package _global_
defaults:
  - override /tune: table5

model: {name: resgcn, layers: 8}
