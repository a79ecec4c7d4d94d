sage: {_target_: lrgnn.method.aggregators.Sage}
