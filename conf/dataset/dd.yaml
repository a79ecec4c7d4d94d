# @package _global_
dataset: {name: DD, counts: [1178, 334925, 843046]}
published: {batch_size: 32, search_hidden: 32}
