# The paper's Table 5, for the baselines.
defaults:
  - table4

hidden: [8, 16, 32, 64, 128, 256, 512]
optimizer: [adam]
pooling: [gmean, gsum]
