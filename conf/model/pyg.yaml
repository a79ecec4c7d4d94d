# A whole model of PyG's, or your own. Its further arguments: +model.network.KEY=.
name: pyg
_target_: lrgnn.baselines.pyg.PygBaseline
supports: [graph, node, layers, ensemble, edge_features, features, pooling, encodings]
network: {_target_: torch_geometric.nn.GraphSAGE}
layers: 4
