mema: {_target_: lrgnn.nn.readouts.MeanMax}
