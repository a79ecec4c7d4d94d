set2set: {_target_: lrgnn.nn.readouts.Set2Set}
