# @package _global_
model: {block: modern, walks: 12, head_layers: 2}
train: {optimizer: adamw, lr: 0.003, warm_up: 0.05}
trainer: {gradient_clip_val: 1.0}
tune:
  optimizer: [adamw]
  dropout: [0.0, 0.1, 0.2]
  lr: [0.002, 0.006]
  weight_decay: [0.0, 0.1]
  virtual_node: [false, true]
