# Dirichlet sampling (Chen et al., 2021). It trains W and alpha as gumbel does.
defaults: [gumbel, _self_]
name: drnas
_target_: lrgnn.method.search.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.searches.drnas.DrNas}
noise: false
temperature: [1.0, 1.0]  # It has none.
draws: 0
