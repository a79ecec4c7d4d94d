# @package _global_
tune: {epochs: 5}
train: {epochs: 20}
