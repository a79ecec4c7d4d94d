mema: {_target_: lrgnn.method.readouts.MeanMax}
