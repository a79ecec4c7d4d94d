maxpool: {_target_: lrgnn.method.aggregators.MaxPool}
