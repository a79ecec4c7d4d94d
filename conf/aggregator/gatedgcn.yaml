gatedgcn: {_target_: lrgnn.method.aggregators.GatedGcn}
