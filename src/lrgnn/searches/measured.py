"""Gumbel-softmax search that ends by measuring each choice, in place of alpha's argmax.

Batch norm makes a connection of weight 0.3 as good as one of weight 1, so a supernet can depend
on connections that the argmax switches OFF.
"""

import math
from collections.abc import Callable
from functools import cache
from random import Random

import torch

from lrgnn.core.space import Architecture, SearchSpace, Weights
from lrgnn.method.search import AlternatingModule, Differentiable

_DRAWS = 30


class Measured(Differentiable):
    def derive(self, module: AlternatingModule) -> Architecture:
        if type(module).derive is not AlternatingModule.derive:  # The user's own rule wins.
            return super().derive(module)
        supernet = module.trained()

        def loss(architecture: Architecture) -> float:
            # Not quite one-hot, so that a penalty on entropy stays finite.
            chosen = {
                name: torch.tensor([option == architecture[name] for option in options]) + 1e-9
                for name, options in module.options.items()
            }
            penalty = float(module.architecture_loss(chosen)) if module.has_penalty else 0
            return (supernet.loss_and_score(architecture) or [math.inf])[0] + penalty

        return derive_by_effect(module.space, supernet.weights, loss, Random(module.seed))


def derive_by_effect(
    space: SearchSpace, weights: Weights, loss: Callable[[Architecture], float], random: Random
) -> Architecture:
    """The best of the argmax and some draws from `weights`; then each decision's best option."""
    loss = cache(loss)
    draws = [space.draw_by(weights, random) for _ in range(_DRAWS)]
    best = min([space.derive(weights), *draws], key=loss)
    for decision in reversed(space.decisions):  # The later nodes decide which earlier ones count.
        changed = ({**best, decision.name: option} for option in decision.options)
        best = min([best, *(space.derive(space.shares([each])) for each in changed)], key=loss)
    return best
