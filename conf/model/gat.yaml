name: gat
_target_: lrgnn.models.baselines.Baseline
supports: [node, layers, ensemble, distance]
title: GAT
node_layer: gat
layers: 2
