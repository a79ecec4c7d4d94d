# @package _global_
dataset: {name: MUTAG, counts: [188, 3371, 3721]}
counts: {paper_batch_size: 32}  # for experiment=paper
