gmean: {_target_: lrgnn.method.readouts.Mean}
