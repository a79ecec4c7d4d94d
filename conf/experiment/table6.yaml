# @package _global_
# Depth and skip scheme.
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109,dd,proteins,imdb_binary"}
    grids:
      - model=gcn,resgcn,gcnjk model.layers=4,8,12,16
