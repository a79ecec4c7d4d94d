att: {_target_: lrgnn.method.merges.Attention}
