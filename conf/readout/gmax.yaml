gmax: {_target_: lrgnn.nn.readouts.Max}
