# @package _global_
# One recipe trains every network on a dataset: the search's candidates, the first tuning trial and
# the baselines. Tuning keeps a value that you type.
train:
  module: {_target_: lrgnn.FinetuneModule}
  hidden: 64                 # a multiple of 4, up to 4096
  dropout: 0.0
  optimizer: muon            # adam, adamw, muon, adagrad, sgd, or a class's dotted name
  optimizer_arguments: {}
  lr: 0.005
  weight_decay: 0.0
  scheduler: cosine          # cosine, cooldown, plateau, none, or a class's dotted name
  scheduler_arguments: {}
  warm_up: 0.05              # the share of the epochs over which the rate rises
  label_smoothing: 0.1       # of classification
  consistency: 0.0           # of nodes: the weight of consistency regularisation
  colour_dropout: 0.0        # with model.colours; 1 leaves them out
  ensemble: 1                # networks trained on each fold, whose logits are averaged
  he_init: false             # the linear maps start as He et al. (2015) advise
  momentum: 0.95             # of Muon
  averaging: 0.0             # the last share of the epochs, whose mean weights are kept; 0: the best
  validations: 1             # in each epoch
  encodings: true            # use the encodings that model.walks computes
  virtual_node: false        # with block=modern
  pooling: gsum              # of a baseline
  norm_statistics: measured  # before each validation; or running, the usual average
  batch_size: ${dataset.batch_size}

# Arguments of Lightning's Trainer; null leaves its default. Add any other with +trainer.KEY=.
trainer:
  precision: 32-true  # or auto: bfloat16 where the CPU is quicker with it; +trainer.KEY= adds others
  gradient_clip_val: null
  gradient_clip_algorithm: null
  accumulate_grad_batches: null

callbacks: {}  # +callbacks.NAME._target_=: Lightning callbacks

