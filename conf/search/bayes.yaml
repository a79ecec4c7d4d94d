name: bayes
_target_: lrgnn.search.sampled.Sampled
learns: true
