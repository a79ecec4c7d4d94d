name: repeat
_target_: lrgnn.method.space.Repeat
