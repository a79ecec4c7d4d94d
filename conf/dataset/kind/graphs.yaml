# @package _global_
# The paper's benchmarks. The other files' defaults are their recipe.
