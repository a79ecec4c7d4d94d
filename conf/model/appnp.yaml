name: appnp
_target_: lrgnn.learners.baselines.Baseline
supports: [node, layers, ensemble, distance]
title: APPNP
node_layer: appnp
layers: 2
