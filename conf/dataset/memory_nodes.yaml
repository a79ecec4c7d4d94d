# @package _global_
# The graphs that lrgnn.fit is given, where their nodes are the examples.
defaults:
  - kind: nodes
  - _self_

dataset: {source: memory, name: graphs, _target_: null}
