name: sagpool
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, layers, ensemble, features, pooling, encodings]
title: SAGPool
encoder: {_target_: lrgnn.baselines.pooling.SagPool}
layers: 2
