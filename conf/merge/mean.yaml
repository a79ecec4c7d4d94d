mean: {_target_: lrgnn.method.merges.Mean}
