name: gcnfa
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCNFA
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, last_layer: adjacent}
layers: 8
