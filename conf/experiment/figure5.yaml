# @package _global_
# Depth and skip scheme: the two NCI columns of Table 6.
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109"}
    grids:
      - model=gcn,resgcn,gcnjk model.layers=4,8,12,16
