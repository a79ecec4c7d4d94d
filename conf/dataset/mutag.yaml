# @package _global_
dataset: {name: MUTAG, counts: [188, 3371, 3721]}
published: {batch_size: 32}
