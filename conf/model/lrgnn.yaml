name: lrgnn
_target_: lrgnn.learners.lrgnn.learner.Lrgnn
supports: [graph, search, mixing, ensemble, edge_features, colours, features, weights]
