sum: {_target_: lrgnn.nn.merges.Sum}
