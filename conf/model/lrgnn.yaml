name: lrgnn
_target_: lrgnn.learners.lrgnn.learner.Lrgnn
supports: [graph, search, mixing, blocks, ensemble, edge_features, colours, features, weights]
