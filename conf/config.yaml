# This is what a run does. A later file of the list overrides an earlier one, and the command line
# overrides all. To see which file set each key of a run, add command=config to its options.
defaults:
  - _self_
  - search: gumbel
  - variant: full
  - merge: all
  - readout: all
  - aggregator: gcn
  - norm: batch
  - activation: relu
  - block: paper
  - model: lrgnn
  - budget: standard  # how many seeds, epochs, trials and folds
  - dataset: rings    # with the defaults of its kind: your own data, nodes or text
  - optional budget/for: ${budget}_${search}
  - logger: wandb
  - experiment: null
  - protocol: null
  - tune: null
  - override hydra/help: lrgnn
  - override hydra/sweeper: grids
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

command: run
ops: 8               # the paper's B: at most 256, and 64 in a cell
cells: ${usual_cells:${variant.name},${ops}}  # the paper's C; by default 1, or four ops in each
architecture: null   # command=finetune: a file, a published name or a genotype string
input: null          # command=report: the folder to gather; predict, explain: the examples
checkpoint: null     # command=predict, explain, export, refit, finetune: a run's folder, or its model/
output: null         # command=predict: the CSV file; explain: the HTML file; export: the folder
reference: null      # command=report, sweeps: the method that the others are tested against
worker: 0            # command=tune: this worker's number
fold: null           # command=evaluate: the fold to train
time_limit: null     # model=auto: the seconds of wall time
coverage: 0.9        # model=auto, trees: of the intervals for measurements
label: null          # the method's name in reports and loggers
seed: 0
device: auto         # auto, cpu, cuda or mps
cores: null          # null: all there are, or this job's share of them
deterministic: false # repeatable on CUDA too
trust: false         # open a model or an architecture that names someone's own classes
overwrite: false     # replace a file that lrgnn did not write, or that was changed since
debug: false         # one process, and a full traceback for any error
out: null            # null: a new folder under outputs/
implied: []          # the options that lrgnn added to suit yours

dataset:
  source: tu
  _target_: lrgnn.data.readers.tu.load_tu
  inputs: graphs     # what the saved model reads
  name: null
  path: null
  url: https://www.chrsmrrs.com/graphkerneldatasets
  counts: null
  by_diameter: null  # [a, b]: keep a graphs of diameter 5 and b of 14, as the classes
  node_attributes: false  # of the TU format: use them beside the labels
  column: null       # of a table: the examples; null: smiles or text
  targets: []        # of a table: names or patterns; none: its only other column
  features: []       # of a table: columns that describe the whole example, such as pH
  categorical: []    # features whose numbers are categories
  ignore: []         # columns and attributes to leave unread
  keep: []           # attributes to use although they look like an id, or repeat the target
  missing: null      # the numbers that mark a missing label; null: one that might is refused
  directed: null     # messages know which way an edge points; null: if networkx or GraphML says so
  positive: null     # of two classes; null: the higher number, or the affirming or rarer word
  split: auto        # random, scaffold, or a table's column; auto: its column split, or else random
  # What every split keeps together: copies, and the examples that share this column. false: nothing.
  group: ${differs:${protocol.name},paper}
  task: auto         # classification, multilabel or regression
  # accuracy, balanced_accuracy, macro_f1, micro_f1, mcc, roc_auc, average_precision, rmse, mae, r2,
  # spearman, or a function's dotted name; null: the task's usual one
  metric: null
  loader: null       # dataset=pyg: MODULE.CLASS
  arguments: null    # dataset=pyg: for that class, beside root
  overwrite: ${overwrite}  # dataset=pyg: replace a processed/ that is older than its raw files
  transforms: {}     # +dataset.transforms.NAME._target_=: PyG transforms, in order
  max_length: 256    # of a text, in tokens; the rest is cut
  vocabulary: 50000  # the most words that a model knows
  min_texts: 1       # it knows, and so quotes, only words that so many training texts have
  vectors: null      # for words: a GloVe file, or a Hugging Face model's name or folder
  vectors_only: false  # no learned embedding is added to the vectors
  batch_size: auto   # auto: from 32 to 128, by the number and the size of the training graphs
  search_hidden: 32

# Pairs are [first, last]. The file of another strategy replaces the values that it reads.
search:
  hidden: ${dataset.search_hidden}
  batch_size: ${dataset.batch_size}
  dropout: 0.0
  incumbents: false  # block=modern: a hand-made network that validates clearly better is adopted
  folds: 3           # at most so many validation sets, where one has under 250 examples
  max_parameters: null  # no larger network is returned
  optimizer: muon    # of the supernet's W; as train.optimizer
  lr: [0.005, 0.0005]
  weight_decay: 0.005
  alpha_lr: [0.1, 0.02]  # at the first and the last epoch
  alpha_weight_decay: 0.0
  warm_up: 0.2       # the share of the epochs before alpha moves
  temperature: [0.5, 0.05]  # at the first and the last epoch
  alternate: batch   # or pass, as in the paper's Algorithm 2
  threshold: 0.05    # options with a lower sampled weight are not computed
  patience: 0        # the steps that W trains alone, at most, to beat a constant guess; 0: no wait
  restarts: 0        # how often a supernet that runs out of patience starts again
  draws: 0           # further candidates from each seed: its best draws from alpha
  he_init: false     # the supernet's linear maps start as He et al. (2015) advise
  momentum: 0.95     # of Muon, in the supernet
  min_steps: 1       # an epoch of a supernet or a candidate has at least so many steps
  shared_merges: true  # the cells of Repeat's supernet share the weights of their merges
  steps: null        # policy, evolution: in an epoch of the supernet; null: one pass over the data
  paths: 1           # policy, evolution: architectures trained on each batch
  audit: 0           # policy, evolution: random architectures trained anew, for the rank correlation
  mutation: 0.05     # evolution: the probability that a decision is drawn again
  finalists: 1       # evolution: how many of each seed's best are trained anew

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
  scheduler: cosine          # cosine, plateau, none, or a class's dotted name
  scheduler_arguments: {}
  warm_up: 0.05              # the share of the epochs over which the rate rises
  label_smoothing: 0.1       # of classification
  consistency: 0.0           # of nodes: the weight of consistency regularisation
  colour_dropout: 0.0        # with model.colours; 1 leaves them out
  ensemble: 1                # networks trained on each fold, whose logits are averaged
  he_init: false             # the linear maps start as He et al. (2015) advise
  momentum: 0.95             # of Muon
  averaging: 0.0             # the last share of the epochs, whose mean weights are kept; 0: the best
  validations: 1             # in each epoch; the weights of the best are kept
  encodings: true            # use the encodings that model.walks computes
  virtual_node: false        # with block=modern
  pooling: gsum              # of a baseline
  norm_statistics: measured  # before each validation; or running, the usual average
  batch_size: ${dataset.batch_size}

# The range of each tuned train key. An empty list leaves the key out.
tune:
  hidden: [32, 64]
  dropout: [0.0, 0.1, 0.3]
  optimizer: [adam, muon]
  lr: [0.002, 0.01]
  weight_decay: [0.0, 0.001]
  pooling: [gmean, gsum]
  colour_dropout: []
  virtual_node: []
  try_widest: false # the second trial is the first with the largest hidden size
  margin: 2.0       # the standard errors by which a trial must beat the first to take its place
  prune: false      # stop a trial that is behind the median after a short training

# Arguments of Lightning's Trainer; null leaves its default. Add any other with +trainer.KEY=.
trainer:
  precision: 32-true  # or auto: bfloat16 where the CPU is quicker with it; +trainer.KEY= adds others
  gradient_clip_val: null
  gradient_clip_algorithm: null
  accumulate_grad_batches: null

block:
  _target_: null  # your own subclass of lrgnn.Block

callbacks: {}  # +callbacks.NAME._target_=: Lightning callbacks

logger:
  project: lrgnn
  entity: null

model:
  layers: null        # of AutoAttend or a baseline
  max_parameters: null  # each network gets the widest hidden size within so many parameters
  lstm_width: 8       # for each direction; wide is the authors' (inputs x hidden) / 2
  readout_norm: true  # batch norm after the readout; the authors have none
  edge_features: null # null: all with block=modern, or else only named columns
  bag_of_words: false # of nodes: scale each one's features to length 1
  colours: 0          # of LRGNN: iterations of WL subtree features, embedded beside the readout
  block: paper        # set by block=
  walks: 0            # the steps of the random-walk structural encoding (RWSE)
  head_layers: 1      # the hidden layers after the readout
  head_width: 1       # their width, as a multiple of the hidden size
  readout_dropout: false  # train.dropout also applies to the readout's output
  feed_forward: false # with block=modern: a wider layer after each aggregation
  pool: macro         # AutoAttend's ops: macro, micro or text
  sharing: full       # the context that parts AutoAttend's weights: full, source, target or none
  window: 64          # for texts longer than this
  stride: 32
  distance: false     # measure the mean distance between a baseline's nodes

protocol:
  name: ${usual_protocol:crossfit}  # holdout for an official split or your own file
  # The architecture or baseline that a found network is tested against: for LRGNN, AutoAttend, and text.
  control: ${usual_control:residual4,gcn2,bigru}
  splits: null        # a file of fixed folds
  repeats: 1          # holdout: how many seeds are trained and tested

hydra:
  job:
    name: lrgnn
  # The run makes its own folder, once its settings have been checked.
  run:
    dir: .
  output_subdir: null
  sweep:
    dir: ${run_folder:${out}}
    subdir: .
