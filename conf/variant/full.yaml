name: full
_target_: lrgnn.method.space.Full
