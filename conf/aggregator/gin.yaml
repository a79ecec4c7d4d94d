gin: {_target_: lrgnn.nn.aggregators.Gin}
