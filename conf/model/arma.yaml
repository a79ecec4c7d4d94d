name: arma
_target_: lrgnn.baselines.learner.Baseline
supports: [node, layers, ensemble, distance]
title: ARMA
node_layer: arma
layers: 2
