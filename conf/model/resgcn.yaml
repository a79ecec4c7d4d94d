# @package _global_
defaults:
  - override /tune: table5

model:
  name: resgcn
  _target_: lrgnn.learners.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: ResGCN
  encoder: {_target_: lrgnn.learners.baselines.stacks.Stack, skip: residual}
  layers: 8
