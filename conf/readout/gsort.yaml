gsort: {_target_: lrgnn.nn.readouts.Sort}
