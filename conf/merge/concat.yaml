concat: {_target_: lrgnn.method.merges.Concat}
