name: graphtrans
_target_: lrgnn.models.baselines.Baseline
supports: [graph, layers, ensemble, edge_features, features, weights, encodings]
title: GraphTrans
encoder: {_target_: lrgnn.models.baselines.transformer.GraphTrans}
layers: 3
