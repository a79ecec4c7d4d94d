# @package _global_
defaults:
  - override /tune: table5

model:
  name: resgcn
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: ResGCN
  encoder: {_target_: lrgnn.models.baselines.stacks.Stack, skip: residual}
  layers: 8
