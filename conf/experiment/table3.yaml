# @package _global_
# Cells: accuracy, the supernet's parameters, and the cost of the search.
defaults:
  - override /search: gumbel
  - override /block: paper
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "dd,proteins"}
    grids:
      - variant=full ops=4,8,12,16
      - variant=repeat,diverse ops=12,16
