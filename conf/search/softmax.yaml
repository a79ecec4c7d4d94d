# Gumbel search without the noise, as in DARTS.
name: softmax
_target_: lrgnn.search.differentiable.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: false
optimizer: muon
momentum: 0.8
he_init: true
lr: [0.005, 0.0005]
weight_decay: 0.005
alternate: batch
threshold: 0.05
patience: 126
restarts: 1
min_steps: 7
warm_up: 0.0
alpha_lr: [0.2, 0.04]
alpha_weight_decay: 0.0
temperature: [0.5, 0.05]
