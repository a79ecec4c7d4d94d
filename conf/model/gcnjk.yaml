name: gcnjk
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCNJK
encoder: {_target_: lrgnn.baselines.stacks.Stack, skip: jumping}
layers: 8
