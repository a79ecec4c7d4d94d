# @package _global_
# Generated: trees of 40 nodes. Each node's class is its distance from a mark, which takes hops layers.
defaults:
  - override /dataset/kind: own
dataset:
  source: distances
  _target_: lrgnn.data.readers.generated.generate_distances
  hops: 6
  graphs: 400
