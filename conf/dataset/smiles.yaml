# @package _global_
# A table, an SDF or a .smi of molecules, by dataset.path= and dataset.targets=.
defaults:
  - override /dataset/kind: own
dataset:
  source: smiles
  _target_: lrgnn.applied.readers.molecules.read_molecules
  inputs: smiles
  batch_size: 64
