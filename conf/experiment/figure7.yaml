# @package _global_
# A fixed merge, or a fixed readout, against searching for both.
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
      - merge=all,concat,lstm,att,sum,mean,max
      - readout=gmean,gmax,gsum
