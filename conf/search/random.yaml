name: random
_target_: lrgnn.search.sampled.Sampled
supports: [samples]
learns: false
min_steps: 7
