# @package _global_
# Any PyG dataset, by dataset.loader= and dataset.arguments=.
defaults:
  - override /dataset/kind: own
dataset:
  source: pyg
  _target_: lrgnn.applied.readers.pyg_datasets.load_pyg
