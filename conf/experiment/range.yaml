# @package _global_
# What command=range trains: short chains, with no encodings that see further than their depth.
defaults:
  - override /block: modern
  - override /aggregator: [gine, maxpool]

command: range
ops: 16
model: {walks: 0}
train:
  epochs: ${counts.own.candidate_epochs}
  hidden: ${dataset.search_hidden}
  optimizer: adamw
  lr: 0.003
  label_smoothing: 0.0
trainer: {gradient_clip_val: 1.0}
