name: twohop
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: TwoHop
encoder: {_target_: lrgnn.baselines.stacks.Stack, layer: twohop}
layers: 4
