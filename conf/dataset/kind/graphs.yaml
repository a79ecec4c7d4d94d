# @package _global_
# The paper's benchmarks. Apart from this, the other files' defaults are their recipe.
train: {he_init: true, momentum: 0.8}  # Without these, a deep network is slow to start learning.
