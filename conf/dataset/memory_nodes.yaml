# @package _global_
# The graphs that lrgnn.fit is given, where their nodes are the examples.
defaults:
  - override /dataset/kind: nodes

dataset: {source: memory, name: graphs, _target_: lrgnn.applied.readers.objects.read_objects}
