name: gumbel
_target_: lrgnn.search.differentiable.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: true
optimizer: muon
lr: [0.005, 0.0005]
weight_decay: 0.005
alternate: batch
threshold: 0.05
# The paper's schedule has some 2,600 steps of alpha. In a tenth of that alpha would hardly move, so
# it learns faster and without weight decay, once W has had a start.
warm_up: 0.2
alpha_lr: [0.1, 0.02]
alpha_weight_decay: 0.0
temperature: [0.5, 0.05]
