# @package _global_
# The searched network on Peptides-func. dataset=smiles dataset.path= gives it a table instead.
defaults:
  - override /dataset: peptides-func
  - override /block: modern
  - override /budget: peptides
ops: 4
dataset: {metric: average_precision}
# The head limits the score here, and costs little beside the layers, which see every atom.
model: {walks: 20, head_layers: 5, head_width: 6, readout_dropout: true}
train: {optimizer: muon, batch_size: 128, dropout: 0.1, lr: 0.003, weight_decay: 0.05}
trainer: {precision: auto}
controls: {lrgnn: gcnplus}
