# @package _global_
# Over-smoothing: accuracy and the mean distance between nodes, against depth.
model: {distance: true}
train: {label_smoothing: 0.0, consistency: 0.0}  # as the paper trains
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "cora,nci1"}
    grids:
      - model=gcn model.layers=2,4,8,16
