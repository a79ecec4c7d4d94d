# @package _global_
defaults:
  - override /tune: table5

model:
  name: graphtrans
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, layers, ensemble, edge_features, features, weights]
  title: GraphTrans
  encoder: {_target_: lrgnn.models.baselines.transformer.GraphTrans}
  layers: 3
tune: {pooling: []}  # It has its own readout.
