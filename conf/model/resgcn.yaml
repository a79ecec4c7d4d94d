name: resgcn
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: ResGCN
encoder: {_target_: lrgnn.baselines.stacks.Stack, skip: residual}
layers: 8
