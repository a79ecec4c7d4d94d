# @package _global_
# Does searching pay? Every architecture gets the same training, and none is tuned.
defaults:
  - override /budget: brief

tune: {trials: 0}
protocol: {control: null}
search: {samples: 14, incumbents: false}  # On two cores, random search then takes as long as search=measured.
hydra:
  mode: MULTIRUN
  sweeper:
    params: {dataset: "nci109"}
    grids:
      - search=policy,measured,random,gumbel seed=0,1,2,3,4
      - command=finetune architecture=random seed=0,1,2,3,4,5,6,7,8,9
      - command=finetune architecture=residual8 seed=0,1,2,3,4
