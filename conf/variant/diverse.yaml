name: diverse
_target_: lrgnn.method.space.Diverse
