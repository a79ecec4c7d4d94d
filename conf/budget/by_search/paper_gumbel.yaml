# @package _global_
# The published schedule: alpha learns from the first epoch, and the temperature falls linearly.
search:
  temperature: [0.5, 0.005]
  alpha_lr: [0.008, 0.0005]
  alpha_weight_decay: 0.001
