name: graphtrans
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, encodings]
title: GraphTrans
encoder: {_target_: lrgnn.baselines.transformer.GraphTrans}
layers: 3
