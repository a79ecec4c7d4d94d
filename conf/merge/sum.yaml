sum: {_target_: lrgnn.method.merges.Sum}
