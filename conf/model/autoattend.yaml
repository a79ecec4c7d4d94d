# @package _global_
defaults:
  - override /search: evolution

model: {name: autoattend, layers: 2}
