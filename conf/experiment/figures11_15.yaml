# @package _global_
# The searched architectures of the four variants on every dataset, drawn.
defaults:
  - override /search: gumbel
  - override /block: paper
command: search
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109,dd,proteins,imdb_binary"}
    grids:
      - variant=full ops=8,12
      - variant=repeat,diverse ops=12
