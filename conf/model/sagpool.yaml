# @package _global_
defaults:
  - override /tune: table5

model:
  name: sagpool
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, layers, ensemble, features]
  title: SAGPool
  encoder: {_target_: lrgnn.models.baselines.pooling.SagPool}
  layers: 2
