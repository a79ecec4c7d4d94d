# Gumbel search without the noise, as in DARTS.
defaults: [gumbel, _self_]
name: softmax
_target_: lrgnn.method.search.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: false
temperature: [0.5, 0.05]
draws: 0
