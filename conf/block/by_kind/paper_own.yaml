# @package _global_
# The paper's block has no residual path, and a deep one hardly learns with AdamW.
train: {optimizer: muon, lr: 0.005, he_init: true, momentum: 0.8}
tune: {optimizer: [muon]}
