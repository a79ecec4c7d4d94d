# @package _global_
# The search algorithms.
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
      - search=gumbel,softmax,random,bayes
