gcn: {_target_: lrgnn.nn.aggregators.Gcn}
