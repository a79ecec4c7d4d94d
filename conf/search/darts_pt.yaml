# DARTS, with derivation by perturbation (Wang et al., 2021). It trains W and alpha as gumbel does.
defaults: [gumbel, _self_]
name: darts_pt
_target_: lrgnn.method.search.Differentiable
supports: [supernet, alpha, mixing]
module: {_target_: lrgnn.searches.darts_pt.DartsPt}
noise: false
temperature: [1.0, 1.0]
draws: 0
threshold: 0.0  # As in DARTS, every option is computed.
