concat: {_target_: lrgnn.nn.merges.Concat}
