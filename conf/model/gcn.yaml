name: gcn
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCN
encoder: {_target_: lrgnn.models.baselines.stacks.Stack}
node_layer: gcn
layers: 8
