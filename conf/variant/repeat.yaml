name: repeat
_target_: lrgnn.learners.lrgnn.space.Repeat
