name: diverse
_target_: lrgnn.models.lrgnn.space.Diverse
