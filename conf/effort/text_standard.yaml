# @package _global_
model: {layers: 6}
search: {epochs: 4, steps: 300, paths: 2, seeds: 1, population: 100, parents: 20, finalists: 2, candidate_epochs: 1}
tune: {trials: 0}
train:
  epochs: 3
  validations: 5
  lr: 0.001
  hidden: ${oc.select:dataset.train_hidden,128}
trainer: {gradient_clip_val: 1.0}
