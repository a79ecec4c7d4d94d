# @package _global_
# The examples are texts.
defaults:
  - override /model: autoattend

dataset:
  inputs: text
  batch_size: 128
model:
  pool: text
search:
  dropout: 0.1
  lr: [0.002, 0.0005]
  weight_decay: 0.0
train:
  dropout: 0.1
  optimizer: adam
  lr: 0.001
  warm_up: 0.0
  label_smoothing: 0.0
trainer: {gradient_clip_val: 1.0}
tune:
  dropout: [0.1, 0.2, 0.3]
  optimizer: [adam]
  lr: [0.0005, 0.005]
  weight_decay: [0.0, 0.0]
  try_widest: false
