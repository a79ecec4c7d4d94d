# @package _global_
# LRGNN as published: the authors' model, Algorithm 2 with its settings, Table 4 and their budget.
defaults:
  - authors
  - override /budget: paper

protocol: {ten_folds: paper}
dataset:
  batch_size: ${published.batch_size}
search:
  folds: 1
  alternate: pass
  optimizer: adam
  patience: 0
  draws: 0
  min_steps: 1
  warm_up: 0.0
  temperature: [0.5, 0.005]
  alpha_lr: [0.008, 0.0005]
  alpha_weight_decay: 0.001
train: {optimizer: adam, lr: 0.005, scheduler: cosine, warm_up: 0.0, label_smoothing: 0.0}
tune:
  dropout: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  optimizer: [adam, adagrad]
  lr: [0.001, 0.025]
  weight_decay: [0.0, 0.001]
  try_widest: false
  margin: 0.0
  prune: false
trainer: {precision: 32-true, gradient_clip_val: null}
