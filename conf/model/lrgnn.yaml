name: lrgnn
_target_: lrgnn.method.learner.Lrgnn
supports: [graph, node, search, blocks, ensemble, edge_features, features, weights, encodings]
architectures: {_target_: lrgnn.method.architectures}
drawing: {_target_: lrgnn.report.drawings.draw_cells}
