# @package _global_
# Generated: no network of less depth than hops can tell its classes apart.
defaults:
  - override /dataset/kind: own
dataset:
  source: paths
  _target_: lrgnn.data.readers.generated.generate_paths
  hops: 8
  graphs: 2000
  batch_size: 64
