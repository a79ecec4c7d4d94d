gin: {_target_: lrgnn.method.aggregators.Gin}
