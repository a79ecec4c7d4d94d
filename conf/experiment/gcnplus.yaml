# @package _global_
# GCN+ on Peptides-func, with the settings of Luo et al. (2025). Their width is 275, and ours must
# be a multiple of 4. The schedule and the clipping are our defaults.
# dataset=smiles dataset.path= gives it a table instead.
defaults:
  - override /dataset: peptides-func
  - override /model: gcnplus
dataset: {metric: average_precision}
model: {walks: 32, head_layers: 3, readout_dropout: true, readout_norm: false}
train:
  hidden: 276
  dropout: 0.2
  lr: 0.001
  batch_size: 16
  epochs: 300
  norm_statistics: running
trainer: {precision: auto}
