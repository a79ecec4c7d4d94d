# @package _global_
defaults:
  - override /model: autoattend

dataset: {inputs: text}
model: {pool: text}
search: {dropout: 0.1, lr: [0.002, 0.0005], weight_decay: 0.0}
train: {dropout: 0.1, lr: 0.0005}
tune: {dropout: [0.1, 0.2, 0.3], optimizer: [adam], lr: [0.0005, 0.005], weight_decay: [0.0, 0.0]}
