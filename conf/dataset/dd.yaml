# @package _global_
dataset: {name: DD, counts: [1178, 334925, 843046]}
counts: {paper_batch_size: 32, paper_search_hidden: 32}  # for experiment=paper and its budget
