gsum: {_target_: lrgnn.method.readouts.Sum}
