name: full
_target_: lrgnn.learners.lrgnn.space.Full
