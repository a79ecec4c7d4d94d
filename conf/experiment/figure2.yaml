# @package _global_
# Six connection schemes, on samples of NCI1 that are labelled by their diameter.
defaults:
  - override /block: paper
command: finetune
tune: {trials: 0}
train: {hidden: 128, batch_size: 64, lr: 0.01}
protocol: {ten_folds: paper}
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci1"}
    grids:
      - dataset.by_diameter=[10,50],[30,30],[50,10] architecture=chain2,chain5,chain7,residual7,jumping7,dense7
