# @package _global_
defaults:
  - override /tune: table5

model:
  name: graphtrans
  _target_: lrgnn.learners.baselines.Baseline
  supports: [graph, layers, ensemble, edge_features, features, weights]
  title: GraphTrans
  encoder: {_target_: lrgnn.learners.baselines.transformer.GraphTrans}
  layers: 3
tune: {pooling: []}  # It has its own readout.
