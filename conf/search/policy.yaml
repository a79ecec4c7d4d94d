name: policy
_target_: lrgnn.searches.policy_gradient.PolicyGradient
supports: [supernet, alpha, paths, blocks, audit, yields]
module: {_target_: lrgnn.PolicyModule}
optimizer: adam
warm_up: 0.3
lr: [0.003, 0.0005]
weight_decay: 0.0
alpha_lr: [0.2, 0.1]
incumbents: true
