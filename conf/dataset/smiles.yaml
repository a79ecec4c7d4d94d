# @package _global_
# A table, an SDF or a .smi of molecules, by dataset.path= and dataset.targets=.
defaults:
  - kind: own
  - _self_
dataset:
  source: smiles
  _target_: lrgnn.data.readers.molecules.read_molecules
  inputs: smiles
  batch_size: 64
