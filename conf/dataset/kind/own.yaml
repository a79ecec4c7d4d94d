# @package _global_
# Graphs that are not among the paper's benchmarks. Muon gains nothing on small tables of molecules.
defaults:
  - override /block: modern

train:
  optimizer: adamw
  lr: 0.003
  label_smoothing: 0.0
trainer: {gradient_clip_val: 1.0}
tune:
  dropout: [0.0, 0.1, 0.2]
  optimizer: [adamw]
  lr: [0.002, 0.006]
  weight_decay: [0.0, 0.1]
  virtual_node: [false, true]
  try_widest: false
  margin: 0.0
  prune: true
