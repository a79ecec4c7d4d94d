name: random
_target_: lrgnn.search.sampled.Sampled
learns: false
