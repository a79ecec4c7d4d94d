maxpool: {_target_: lrgnn.nn.aggregators.MaxPool}
