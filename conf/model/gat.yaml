name: gat
_target_: lrgnn.baselines.learner.Baseline
supports: [node, layers, ensemble, distance]
title: GAT
node_layer: gat
layers: 2
