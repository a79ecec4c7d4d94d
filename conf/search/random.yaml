name: random
_target_: lrgnn.searches.sampled.Sampled
supports: [samples]
learns: false
min_steps: 6
