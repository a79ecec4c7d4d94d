gat: {_target_: lrgnn.nn.aggregators.Gat}
