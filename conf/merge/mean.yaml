mean: {_target_: lrgnn.nn.merges.Mean}
