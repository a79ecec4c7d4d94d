name: evolution
_target_: lrgnn.autoattend.evolution.Evolution
supports: [supernet, paths, population, audit]
module: {_target_: lrgnn.SinglePathModule}
optimizer: adam
lr: [0.005, 0.0005]
weight_decay: 0.005
mutation: 0.05
