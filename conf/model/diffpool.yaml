name: diffpool
_target_: lrgnn.models.baselines.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, pooling, encodings]
title: DiffPool
encoder: {_target_: lrgnn.models.baselines.pooling.DiffPool}
layers: 2
