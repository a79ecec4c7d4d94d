gcn: {_target_: lrgnn.method.aggregators.Gcn}
