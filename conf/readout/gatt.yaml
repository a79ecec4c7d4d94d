gatt: {_target_: lrgnn.nn.readouts.Attention}
