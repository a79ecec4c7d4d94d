# @package _global_
search: {steps: 5, batch_size: 512}
tune: {trials: 0}
train: {batch_size: 512}
