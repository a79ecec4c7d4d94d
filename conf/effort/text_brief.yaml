# @package _global_
model: {layers: 4}
search: {epochs: 2, steps: 200, seeds: 1, candidate_epochs: 1}
tune: {trials: 0}
train: {epochs: 2, lr: 0.002}
