name: dgcnn
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, encodings]
title: DGCNN
encoder: {_target_: lrgnn.baselines.stacks.Stack, readout: gsort}
layers: 8
