name: gcnplus
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, layers, ensemble, edge_features, distance, features, weights, encodings]
title: GCN+
encoder: {_target_: lrgnn.baselines.stacks.Stack, layer: plus, readout: gmean}
layers: 3
head_activation: gelu
