gatedgcn: {_target_: lrgnn.nn.aggregators.GatedGcn}
