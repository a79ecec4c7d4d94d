"""A decision inside a network: all its candidates in a supernet, one in a derived network."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from lrgnn.nn.functional import Weight, weighted_sum

# decision -> option -> weight, holding only the options that are to be computed
Mixture = Mapping[str, Mapping[str, Weight]]


class MixedOp(nn.Module):
    """One decision of a network, as the weighted sum of its candidate ops.

    Args:
        decision: Its name, under which a mixture has its weights.
        candidates: The ops by option. A derived network has one.
    """

    def __init__(self, decision: str, candidates: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self.decision = decision
        self.candidates = nn.ModuleDict(candidates)

    def forward(self, mixture: Mixture, *inputs: Any) -> Tensor:
        """Equation 3, and line 6 of Algorithm 1: the sum over k of c_k o_k(inputs)."""
        weights = mixture[self.decision]
        outputs = [self.candidates[option](*inputs) for option in weights]
        return weighted_sum(outputs, list(weights.values()))


def one_hot(architecture: Mapping[str, str]) -> Mixture:
    return {decision: {option: None} for decision, option in architecture.items()}
