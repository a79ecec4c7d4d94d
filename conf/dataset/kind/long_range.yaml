# @package _global_
# Graphs whose rule only a deep network can find. Without these, such a network is slow to start.
train: {he_init: true, momentum: 0.8}
