# @package _global_
# Residual layers, with edge features and structural encodings. The baselines get those inputs too.
defaults:
  - override /search: policy
  - override /merge: quick
  - override /readout: quick
  - override /aggregator: [gcn, gine, maxpool]

model: {block: modern, walks: 12, head_layers: 2}
