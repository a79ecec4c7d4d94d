# @package _global_
defaults:
  - override /model: autoattend

model: {layers: 2}
search: {dropout: 0.7, lr: [0.005, 0.005], weight_decay: 0.0005}
train: {dropout: 0.7, lr: 0.01, weight_decay: 0.0005, label_smoothing: 0.3, consistency: 3.0}
tune:
  dropout: [0.4, 0.5, 0.6, 0.7, 0.8]
  optimizer: [adam]
  pooling: []
  lr: [0.005, 0.03]
  weight_decay: [0.0002, 0.002]
protocol: {repeats: 10}
