# @package _global_
# What `make run` shows: the paper's search, with its own space and the default schedule, on rings
# that only a deep network tells apart. It sets only sizes and counts.
ops: 4
search: {seeds: 2, epochs: 6, folds: 1}
tune: {trials: 0}
train: {hidden: 32, epochs: 12}
