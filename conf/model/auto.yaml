# @package _global_
defaults:
  - override /block: modern
time_limit: 600
ops: 4
model:
  name: auto
  _target_: lrgnn.applied.learners.portfolio.Portfolio
  supports: [graph, time_limit, blocks, edge_features, features, weights, encodings]
  pipeline: {_target_: lrgnn.applied.auto.pipeline.AgainstTheClock}
  title: Auto
  networks: 6
  # They are tried in order. Each `sees` substructure counts (`counts`), descriptors of the whole
  # graph (`measures`) or both, and is skipped on fewer than `rows` examples.
  learners:
    similarity_kernel: {kind: ridge, sees: [counts]}
    joint_kernel: {kind: ridge, sees: [counts, measures]}
    boosted_trees:
      kind: boosted
      sees: [counts, measures]
      rounds: 500
      parameters: {learning_rate: 0.05, feature_fraction: 0.2, extra_trees: true, min_data_in_leaf: 5, max_bin: 63}
    assignment_kernel: {kind: wloa, sees: []}
    distance_kernel: {kind: ridge, sees: [measures]}
    extra_trees: {kind: extra, sees: [counts, measures]}
    large_joint_kernel: {kind: ridge, sees: [counts, measures], support: 9000, rows: 6000}
