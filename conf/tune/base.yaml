# The range of each tuned train key. An empty list leaves the key out.
hidden: [32, 64]
dropout: [0.0, 0.1, 0.3]
optimizer: [adam, muon]
lr: [0.002, 0.01]
weight_decay: [0.0, 0.001]
pooling: [gmean, gsum]
colour_dropout: []
virtual_node: []
try_widest: false # the second trial is the first with the largest hidden size
margin: 2.0       # the standard errors by which a trial must beat the first to take its place
prune: false      # stop a trial that is behind the median after a short training

