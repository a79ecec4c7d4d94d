name: arma
_target_: lrgnn.models.baselines.Baseline
supports: [node, layers, ensemble, distance]
title: ARMA
node_layer: arma
layers: 2
