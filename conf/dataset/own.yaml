# @package _global_
# A function of your own that returns graphs, by dataset._target_=.
defaults:
  - kind: own
  - _self_

dataset: {_target_: null, batch_size: 32}
