# @package _global_
# What `make run` shows: the paper's search, on a generated task that only a deep network solves.
# Each search sees under 100 graphs. To learn from so few in seconds, the supernet has fewer ops and
# starts warm.
defaults:
  - override /aggregator: gin
  - override /merge: [concat, sum, max]
  - override /readout: [gmean, gmax, gsum]
ops: 4
dataset: {batch_size: 16}
search: {seeds: 4, epochs: 40, folds: 1, warm_up: 0.5, temperature: [4.0, 0.3], lr: [0.01, 0.002], weight_decay: 0.0}
tune: {trials: 0}
train: {hidden: 32, epochs: 12}
