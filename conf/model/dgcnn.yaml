# @package _global_
defaults:
  - override /tune: table5

model:
  name: dgcnn
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, layers, ensemble, edge_features, features, weights]
  title: DGCNN
  encoder: {_target_: lrgnn.models.baselines.stacks.Stack, readout: gsort}
  layers: 8
tune: {pooling: []}  # It has its own readout.
