# A folder with a GraphML file for each graph, by dataset.path=.
source: graphml
_target_: lrgnn.data.readers.graphml.load_graphml
batch_size: 64
