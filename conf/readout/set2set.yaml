set2set: {_target_: lrgnn.method.readouts.Set2Set}
