name: resgcn
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: ResGCN
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, skip: residual}
layers: 8
