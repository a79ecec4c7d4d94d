gsort: {_target_: lrgnn.method.readouts.Sort}
