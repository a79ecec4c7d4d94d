# @package _global_
defaults:
  - override /dataset/kind: own
dataset:
  source: ogb
  _target_: lrgnn.applied.readers.ogb.load_ogb
  inputs: smiles
  name: ogbg-molhiv
  url: https://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/hiv.zip
  metric: roc_auc
