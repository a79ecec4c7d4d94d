# @package _global_
defaults:
  - override /tune: table5

model: {name: gcnjk, layers: 8}
