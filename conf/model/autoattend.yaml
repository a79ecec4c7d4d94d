# @package _global_
defaults:
  - override /search: evolution

model:
  name: autoattend
  _target_: lrgnn.autoattend.learner.AutoAttend
  supports: [graph, node, text, search, layers, ensemble, weights]
  architectures: {_target_: lrgnn.autoattend.architectures}
  drawing: {_target_: lrgnn.autoattend.drawing.draw_chain}
  layers: 2
