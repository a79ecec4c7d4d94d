name: gcnvir
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, edge_features, distance, features, weights, pooling, encodings]
title: GCNVIR
encoder: {_target_: lrgnn.baselines.stacks.VirtualNodeStack}
layers: 8
