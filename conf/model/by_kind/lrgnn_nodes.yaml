# @package _global_
# LRGNN is far deeper than the networks that the recipe for nodes was made for. Under that much
# dropout it learns slowly, and the consistency loss then keeps it at its first guesses.
model: {layers: null}  # Its size is ops=.
search: {dropout: 0.2}
train: {dropout: 0.2, consistency: 0.0}
tune: {dropout: [0.0, 0.2, 0.5]}
