# @package _global_
defaults:
  - override /tune: table5

model:
  name: gcnjk
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: GCNJK
  encoder: {_target_: lrgnn.models.baselines.stacks.Stack, skip: jumping}
  layers: 8
