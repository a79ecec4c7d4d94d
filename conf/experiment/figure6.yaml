# @package _global_
# The searched architectures, drawn.
defaults:
  - override /search: gumbel
  - override /block: paper
command: search
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109"}
    grids:
      - variant=full ops=8
