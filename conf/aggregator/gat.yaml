gat: {_target_: lrgnn.method.aggregators.Gat}
