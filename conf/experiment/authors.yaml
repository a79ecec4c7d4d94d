# @package _global_
# The authors' exact model: their LSTM width, no norm after the readout, every candidate computed.
model: {lstm_width: wide, readout_norm: false}
search: {threshold: 0.0}
