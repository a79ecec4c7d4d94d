name: gcnplus
_target_: lrgnn.models.baselines.Baseline
supports: [graph, layers, ensemble, edge_features, distance, features, weights, encodings]
title: GCN+
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, layer: plus, readout: gmean}
layers: 3
