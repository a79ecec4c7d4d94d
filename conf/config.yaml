# This is what a run does. A later file of the list overrides an earlier one, and the command line
# overrides all. To see which file set each key of a run, add command=config to its options.
defaults:
  - _self_
  - dataset/base  # Each base lists the keys of its group.
  - search/base
  - model/base
  - block/base
  - train/base
  - tune/base
  - protocol/base
  - logger/base
  - search: gumbel
  - variant: full
  - merge: all
  - readout: all
  - aggregator: gcn
  - norm: batch
  - activation: relu
  - block: paper
  - model: lrgnn
  - budget: standard        # how many seeds, epochs, trials and folds
  - dataset/kind: graphs    # the recipe; a dataset's file may name another
  - optional model/by_kind: ${model}_${dataset/kind}
  - optional block/by_kind: ${block}_${dataset/kind}
  - optional budget/by_kind: ${budget}_${dataset/kind}
  - optional budget/by_search: ${budget}_${search}
  - dataset: rings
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
cells: auto          # the paper's C; auto: 1 for Full, or else four ops in each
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
controls: {lrgnn: residual4, autoattend: gcn2, text: bigru}  # for protocol.control=auto
published: {batch_size: 128, search_hidden: 64}  # the paper's sizes for this dataset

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
