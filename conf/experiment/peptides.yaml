# @package _global_
# The searched network on Peptides-func. dataset=smiles dataset.path= gives it a table instead.
defaults:
  - override /dataset: peptides-func
  - override /block: modern
  - override /budget: peptides
ops: 4
dataset: {metric: average_precision}
model: {walks: 20, head_layers: 3}
train: {optimizer: muon, batch_size: 32, dropout: 0.1, lr: 0.002, weight_decay: 0.05}
