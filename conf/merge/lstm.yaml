lstm: {_target_: lrgnn.method.merges.Lstm}
