# Gumbel-softmax search with room for alpha to move, and each choice then measured.
name: measured
_target_: lrgnn.searches.measured.Measured
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: true
optimizer: adam
lr: [0.005, 0.0005]
alternate: batch
threshold: 0.05
warm_up: 0.2
temperature: [1.0, 0.3]
weight_decay: 0.0
alpha_lr: [0.05, 0.0125]
alpha_weight_decay: 0.0
