# @package _global_
# The datasets, with their diameters.
command: describe
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109,dd,proteins,imdb_binary"}
