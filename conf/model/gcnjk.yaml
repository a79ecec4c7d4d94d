name: gcnjk
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCNJK
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, skip: jumping}
layers: 8
