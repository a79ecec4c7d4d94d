# @package _global_
# One graph that lrgnn.fit is given, whose nodes are the examples.
defaults:
  - override /dataset/kind: nodes

dataset: {source: memory, name: graphs, _target_: lrgnn.applied.readers.objects.read_objects}
