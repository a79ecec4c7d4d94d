name: lrgnn
_target_: lrgnn.models.lrgnn.learner.Lrgnn
supports: [graph, search, mixing, blocks, ensemble, edge_features, colours, features, weights, encodings]
