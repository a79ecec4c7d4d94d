name: repeat
_target_: lrgnn.models.lrgnn.space.Repeat
