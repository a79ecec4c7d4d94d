gmean: {_target_: lrgnn.nn.readouts.Mean}
