# @package _global_
# The graphs that lrgnn.fit is given.
defaults:
  - kind: own
  - _self_

dataset: {source: memory, name: graphs, _target_: null}
