# Gumbel search without the noise, as in DARTS.
name: softmax
_target_: lrgnn.search.differentiable.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: false
optimizer: muon
lr: [0.005, 0.0005]
weight_decay: 0.005
alternate: batch
threshold: 0.05
warm_up: 0.2
alpha_lr: [0.1, 0.02]
alpha_weight_decay: 0.0
temperature: [0.5, 0.05]
