lstm: {_target_: lrgnn.nn.merges.Lstm}
