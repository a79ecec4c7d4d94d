name: gcn
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCN
encoder: {_target_: lrgnn.baselines.stacks.Stack}
node_layer: gcn
layers: 8
