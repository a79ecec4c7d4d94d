# @package _global_
# The block of Wei et al. (2023).
model:
  block: paper
  walks: 0        # the steps of the random-walk structural encoding (RWSE)
  head_layers: 1  # the hidden layers after the readout
