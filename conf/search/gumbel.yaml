name: gumbel
_target_: lrgnn.method.search.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: true
optimizer: muon
momentum: 0.8
he_init: true
lr: [0.005, 0.0005]
weight_decay: 0.005
alternate: batch
threshold: 0.05
# On a task that needs range, the supernet learns only while its samples are near the mean of all
# options. So it starts hot, and alpha waits until it has learned. budget=paper does neither.
temperature: [10.0, 0.2]
patience: 126
restarts: 1
min_steps: 6
draws: 1
warm_up: 0.0
# The paper's schedule has some 2,600 steps of alpha. In a tenth of that alpha would hardly move, so
# it learns faster and without weight decay.
alpha_lr: [0.15, 0.03]
alpha_weight_decay: 0.0
