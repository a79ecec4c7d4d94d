# @package _global_
# The block of Wei et al. (2023).
model: {block: paper, walks: 0, head_layers: 1}
