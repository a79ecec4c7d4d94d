gmax: {_target_: lrgnn.method.readouts.Max}
