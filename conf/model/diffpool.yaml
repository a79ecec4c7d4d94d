name: diffpool
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, pooling, encodings]
title: DiffPool
encoder: {_target_: lrgnn.baselines.pooling.DiffPool}
layers: 2
