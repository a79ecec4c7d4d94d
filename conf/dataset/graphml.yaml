# @package _global_
# A folder with a GraphML file for each graph, by dataset.path=.
defaults:
  - override /dataset/kind: own
dataset:
  source: graphml
  _target_: lrgnn.applied.readers.graphml.load_graphml
