max: {_target_: lrgnn.nn.merges.Max}
