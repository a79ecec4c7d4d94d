# @package _global_
# AutoAttend's central claim: do shared weights rank architectures better with more context?
search: {seeds: 1, population: 40, rounds: 0, finalists: 1, audit: 40}
train: {label_smoothing: 0.0, consistency: 0.0}  # the supernet's own loss
tune: {trials: 0}
protocol: {repeats: 1}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "cora", model: "autoattend"}
    grids:
      - model.sharing=full,source,target,none seed=0,1,2
