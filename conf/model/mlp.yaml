name: mlp
_target_: lrgnn.models.baselines.Baseline
supports: [graph, node, layers, ensemble, distance, features, pooling]
title: MLP
encoder: {_target_: lrgnn.models.baselines.stacks.Stack, layer: nodewise}
passes_messages: false
layers: 2
