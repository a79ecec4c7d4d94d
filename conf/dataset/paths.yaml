# @package _global_
# Generated: no network of less depth than hops can tell its classes apart.
defaults:
  - kind: own
  - _self_
dataset:
  source: paths
  _target_: lrgnn.data.readers.generated.generate_paths
  hops: 8
  graphs: 2000
  batch_size: 64
