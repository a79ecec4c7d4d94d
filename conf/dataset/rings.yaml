# @package _global_
# Generated: rings whose class is the distance between two marked nodes.
defaults:
  - override /dataset/kind: long_range
dataset:
  source: rings
  _target_: lrgnn.data.readers.generated.generate_rings
  near: 5  # With a depth under near / 2, no node sees both marks.
  graphs: 240
