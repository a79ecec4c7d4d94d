gsum: {_target_: lrgnn.nn.readouts.Sum}
