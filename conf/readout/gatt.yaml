gatt: {_target_: lrgnn.method.readouts.Attention}
