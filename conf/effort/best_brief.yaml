# @package _global_
train: {epochs: 15, ensemble: 3}
