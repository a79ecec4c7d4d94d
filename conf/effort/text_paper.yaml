# @package _global_
model: {layers: 24}
search: {epochs: 10, paths: 16, seeds: 1, candidate_epochs: 1, lr: [0.0005, 0.0005]}
tune: {trials: 0}
train:
  epochs: 10
  hidden: ${oc.select:dataset.train_hidden,256}
