name: twohop
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: TwoHop
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, layer: twohop}
layers: 4
