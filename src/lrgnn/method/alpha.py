"""The architecture weights alpha, and their Gumbel-softmax relaxation (Wei et al., 2023)."""

from collections.abc import Mapping, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from lrgnn.core.space import SearchSpace, Weights
from lrgnn.method.mixed_op import Mixture
from lrgnn.nn.functional import Weight

_INITIAL_SPREAD = 1e-3  # only there to break ties


def gumbel_softmax(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """Equation 1: c_k = softmax_k((log alpha_k + G_k) / lambda).

    Args:
        logits: log alpha of one decision, [options].
        noise: The Gumbel variables G, of the same shape.
        temperature: lambda.
    """
    return ((logits + noise) / temperature).softmax(dim=-1)


class Alpha(nn.Module):
    """One row of logits for each decision, padded to the longest."""

    def __init__(self, space: SearchSpace) -> None:
        super().__init__()
        self.options = {decision.name: decision.options for decision in space.decisions}
        shape = len(self.options), max(map(len, self.options.values()))
        self.logits = nn.Parameter(_INITIAL_SPREAD * torch.randn(shape))

    def by_decision(self, rows: Tensor) -> dict[str, Tensor]:
        """`rows` has the shape of `logits`. Each loses its padding."""
        pairs = zip(self.options.items(), rows, strict=True)
        return {name: row[: len(options)] for (name, options), row in pairs}

    def weights(self) -> Weights:
        """The softmax, with no noise and at temperature 1."""
        return {
            name: dict(zip(self.options[name], row.softmax(dim=0).tolist(), strict=True))
            for name, row in self.by_decision(self.logits.detach().cpu().double()).items()
        }


def to_mixture(
    weights: Mapping[str, Tensor], options: Mapping[str, Sequence[str]], threshold: float
) -> Mixture:
    """Options with a weight under `threshold` are left out, and the rest share their weight."""
    numbers, mixture = iter(torch.cat(list(weights.values())).tolist()), {}  # one wait for a GPU
    for name, row in weights.items():
        sizes = list(map(abs, islice(numbers, len(row))))
        cut, shares = min(threshold, max(sizes)), row.unbind()
        kept: dict[str, Weight] = {
            option: share
            for option, share, size in zip(options[name], shares, sizes, strict=True)
            if not size < cut  # A weight that has diverged stays, and shows in the loss.
        }
        # An exact one-hot sample loses nothing, and keeps its straight-through gradient.
        is_cut = any(0 < size < cut for size in sizes)
        if len(row) == 1 or (is_cut and len(kept) == 1 and abs(sum(sizes) - 1) < 0.02):
            kept = dict.fromkeys(kept)
        elif is_cut:
            left = torch.stack([shares[options[name].index(option)] for option in kept])
            kept = dict(zip(kept, left * (row.sum() / left.sum()), strict=True))
        mixture[name] = kept
    return mixture
