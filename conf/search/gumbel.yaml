name: gumbel
_target_: lrgnn.search.differentiable.Differentiable
supports: [mixing]
module: {_target_: lrgnn.AlternatingModule}
noise: true
