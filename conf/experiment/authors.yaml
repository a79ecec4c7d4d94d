# @package _global_
# The authors' exact model: their LSTM width and batch norm, and every candidate computed.
defaults:
  - override /search: gumbel
  - override /block: paper
model: {lstm_width: wide, readout_norm: false}
train: {norm_statistics: running, he_init: false, averaging: 0.0}  # A mean has no running statistics.
search: {threshold: 0.0, he_init: false}
