# @package _global_
defaults:
  - override /tune: table5

model:
  name: diffpool
  _target_: lrgnn.learners.baselines.Baseline
  supports: [graph, layers, ensemble, edge_features, features, weights]
  title: DiffPool
  encoder: {_target_: lrgnn.learners.baselines.pooling.DiffPool}
  layers: 2
