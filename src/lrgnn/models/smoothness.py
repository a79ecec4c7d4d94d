"""The measure of over-smoothing in the paper's section 4.2.1."""

from collections.abc import Callable, Iterable
from statistics import fmean

import torch
from torch import Tensor

from lrgnn.data.batching import Batch


@torch.no_grad()
def mean_distance(node_states: Callable[[Batch], Tensor], batches: Iterable[Batch]) -> float:
    """Within each graph and then over the graphs; or among the nodes that are classified."""
    means = []
    for batch in batches:
        states, nodes = node_states(batch), batch.target_nodes
        groups = states.split(batch.sizes.tolist()) if nodes is None else [states[nodes]]
        means += [_pair_distance(group) for group in groups if len(group) > 1]
    return fmean(means) if means else 0.0


def _pair_distance(states: Tensor) -> float:
    """The mean of |a - b| / (|a| + |b|), in the 1-norm, over pairs of different nodes."""
    norms = states.abs().sum(dim=1)
    ratios = torch.cdist(states, states, p=1) / (norms + norms.unsqueeze(1))
    return float(ratios.nansum()) / (len(states) * (len(states) - 1))
