name: trees
_target_: lrgnn.applied.learners.portfolio.Portfolio
supports: [graph, time_limit, edge_features, features, weights]
pipeline: {_target_: lrgnn.applied.auto.pipeline.AgainstTheClock}
title: Trees
learners:
  boosted_trees:
    kind: boosted
    sees: [counts, measures]
    rounds: 500
    parameters: {learning_rate: 0.05, feature_fraction: 0.2, extra_trees: true, min_data_in_leaf: 5, max_bin: 63}
