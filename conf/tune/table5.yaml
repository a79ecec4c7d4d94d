# The paper's Table 5, for its baselines: experiment=paper tune=table5.
hidden: [8, 16, 32, 64, 128, 256, 512]
optimizer: [adam]
pooling: [gmean, gsum]
