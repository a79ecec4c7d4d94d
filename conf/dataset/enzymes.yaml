# @package _global_
dataset: {name: ENZYMES, counts: [600, 19580, 37282]}
published: {batch_size: 32}  # for experiment=paper
