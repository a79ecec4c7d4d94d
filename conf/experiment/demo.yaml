# @package _global_
# What `make run` shows: the paper's search, on a generated task that only a deep network solves.
ops: 4
search: {folds: 1, epochs: 40}
tune: {trials: 0}
train: {hidden: 32, epochs: 20}
