name: diverse
_target_: lrgnn.learners.lrgnn.space.Diverse
