# @package _global_
# Any TUDataset by dataset.name=, or a folder or zip in that format by dataset.path=.
defaults:
  - override /dataset/kind: own
dataset:
  source: tu
  _target_: lrgnn.data.readers.tu.load_tu
  node_attributes: true
