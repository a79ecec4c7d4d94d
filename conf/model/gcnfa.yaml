# @package _global_
defaults:
  - override /tune: table5

model:
  name: gcnfa
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: GCNFA
  encoder: {_target_: lrgnn.models.baselines.stacks.Stack, last_layer: adjacent}
  layers: 8
