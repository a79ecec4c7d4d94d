# @package _global_
defaults:
  - override /tune: table5

model:
  name: gcn
  _target_: lrgnn.models.baselines.Baseline
  supports: [graph, node, layers, ensemble, edge_features, distance, features, weights]
  title: GCN
  encoder: {_target_: lrgnn.models.baselines.stacks.Stack}
  node_layer: gcn
  layers: 8
