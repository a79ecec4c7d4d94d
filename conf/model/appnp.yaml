name: appnp
_target_: lrgnn.baselines.learner.Baseline
supports: [node, layers, ensemble, distance, weights]
title: APPNP
node_layer: appnp
layers: 2
