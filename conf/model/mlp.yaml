name: mlp
_target_: lrgnn.baselines.learner.Baseline
supports: [graph, node, layers, ensemble, distance, features, pooling]
title: MLP
encoder: {_target_: lrgnn.baselines.stacks.Stack, layer: nodewise}
passes_messages: false
layers: 2
