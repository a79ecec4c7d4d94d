name: bayes
_target_: lrgnn.search.sampled.Sampled
supports: [samples]
learns: true
min_steps: 7
