att: {_target_: lrgnn.nn.merges.Attention}
