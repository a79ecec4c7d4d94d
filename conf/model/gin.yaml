# @package _global_
defaults:
  - override /tune: table5

model:
  name: gin
  _target_: lrgnn.learners.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: GIN
  encoder: {_target_: lrgnn.learners.baselines.stacks.Stack, layer: gin, skip: jumping}
  layers: 5
