# @package _global_
train: {ensemble: 3}
