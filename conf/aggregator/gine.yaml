gine: {_target_: lrgnn.nn.aggregators.Gine}
