# @package _global_
defaults:
  - override /search: evolution

model:
  name: autoattend
  _target_: lrgnn.models.autoattend.learner.AutoAttend
  supports: [graph, node, text, search, layers, ensemble, weights]
  layers: 2
