# @package _global_
# A folder with edges.csv, graphs.csv and any nodes.csv, by dataset.path=.
defaults:
  - override /dataset/kind: own
dataset:
  source: edges
  _target_: lrgnn.applied.readers.edge_lists.load_edge_lists
