# @package _global_
defaults:
  - override /dataset/kind: own
dataset:
  source: pyg
  _target_: lrgnn.applied.readers.pyg_datasets.load_pyg
  inputs: smiles
  name: peptides-func
  loader: torch_geometric.datasets.LRGBDataset
  arguments: {name: Peptides-func}
  task: multilabel
  metric: average_precision
  batch_size: 64
