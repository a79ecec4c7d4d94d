name: sagpool
_target_: lrgnn.models.baselines.Baseline
supports: [graph, layers, ensemble, features, pooling, encodings]
title: SAGPool
encoder: {_target_: lrgnn.models.baselines.pooling.SagPool}
layers: 2
