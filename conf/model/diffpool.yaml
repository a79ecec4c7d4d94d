# @package _global_
defaults:
  - override /tune: table5

model:
  name: diffpool
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, layers, ensemble, edge_features, features, weights]
  title: DiffPool
  encoder: {_target_: lrgnn.models.baselines.pooling.DiffPool}
  layers: 2
