name: gin
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GIN
encoder: {_target_: lrgnn.baselines.stacks.Stack, layer: gin, skip: jumping}
layers: 5
