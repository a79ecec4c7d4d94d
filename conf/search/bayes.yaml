name: bayes
_target_: lrgnn.searches.sampled.Sampled
supports: [samples]
learns: true
min_steps: 6
