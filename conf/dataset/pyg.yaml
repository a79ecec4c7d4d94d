# @package _global_
# Any PyG dataset, by dataset.loader= and dataset.arguments=.
defaults:
  - kind: own
  - _self_
dataset:
  source: pyg
  _target_: lrgnn.data.readers.pyg_datasets.load_pyg
