# @package _global_
# A function of your own that returns graphs, by dataset._target_=.
defaults:
  - override /dataset/kind: own

dataset: {_target_: null}
