# @package _global_
# The paper's benchmarks. Their labels are noisy, so the mean of the last epochs beats the best one.
train: {lr: 0.0035, momentum: 0.85, scheduler: cooldown, averaging: 0.25}
