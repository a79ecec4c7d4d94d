sage: {_target_: lrgnn.nn.aggregators.Sage}
