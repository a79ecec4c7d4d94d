# @package _global_
# The graphs that lrgnn.fit is given.
defaults:
  - override /dataset/kind: own

dataset: {source: memory, name: graphs, _target_: lrgnn.applied.readers.objects.read_objects}
