name: gcnfa
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCNFA
encoder: {_target_: lrgnn.baselines.stacks.Stack, last_layer: adjacent}
layers: 8
