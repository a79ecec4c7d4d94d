gine: {_target_: lrgnn.method.aggregators.Gine}
