name: dgcnn
_target_: lrgnn.models.baselines.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, encodings]
title: DGCNN
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, readout: gsort}
layers: 8
