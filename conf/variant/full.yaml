name: full
_target_: lrgnn.models.lrgnn.space.Full
