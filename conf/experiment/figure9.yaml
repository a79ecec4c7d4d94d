# @package _global_
# Each aggregator, and a search among them.
defaults:
  - override /search: gumbel
  - override /block: paper
ops: 12
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109,proteins"}
    grids:
      - aggregator=gcn,gin,sage,gat,all
