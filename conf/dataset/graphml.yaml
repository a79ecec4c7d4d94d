# @package _global_
# A folder with a GraphML file for each graph, by dataset.path=.
defaults:
  - kind: own
  - _self_
dataset:
  source: graphml
  _target_: lrgnn.data.readers.graphml.load_graphml
  batch_size: 64
