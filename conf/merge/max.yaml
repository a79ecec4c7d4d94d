max: {_target_: lrgnn.method.merges.Max}
