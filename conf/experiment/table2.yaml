# @package _global_
# LRGNN against the paper's baselines, and against GIN, an MLP and a kernel.
defaults:
  - override /search: gumbel
  - override /block: paper
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1,nci109,dd,proteins,imdb_binary"}
    grids:
      - model=wloa,mlp,gin
      - model=gcn,resgcn,gcnjk model.layers=4,8,12,16
      - model=dgcnn,sagpool,diffpool,twohop,gcnvir,gcnfa,graphtrans
      - variant=full ops=8,12
      - variant=repeat,diverse ops=12
