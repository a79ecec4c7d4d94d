"""What is measured on a trained network: how far it looks, and how smooth its states are."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from torch import Tensor

from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch

_DRAWS = 2  # nodes of each graph


@torch.enable_grad()
def influence_by_distance(network: Any, batch: Batch) -> list[float]:
    """The influence of Xu et al. (2018): of the gradient of a node's state, the share at each hop.

    Graphs do not touch each other, so one backward pass serves a node of every graph.
    """
    x, random = batch.dense_x.detach().requires_grad_(), np.random.default_rng(0)
    with torch.backends.cudnn.flags(enabled=False):  # Its RNNs have no gradient in eval mode.
        states = network.node_states(replace(batch, x=x, memory={}))
    edges, owners = batch.edge_index.cpu().numpy(), batch.graph_of_node.cpu().numpy()
    adjacency = sparse.coo_array((np.ones(edges.shape[1]), edges.astype(np.int32)))
    totals = np.zeros(len(x))
    for _ in range(_DRAWS):
        nodes = batch.node_starts.cpu().numpy() + random.integers(batch.sizes.cpu().numpy())
        chosen = states[to_device(nodes, x.device)].sum()
        (gradient,) = torch.autograd.grad(chosen, x, retain_graph=True, materialize_grads=True)
        sizes = gradient.abs().sum(dim=1).cpu().numpy()
        shares = sizes / np.bincount(owners, sizes).clip(1e-30)[owners]
        hops = dijkstra(adjacency, indices=nodes, unweighted=True, min_only=True)
        reached = np.isfinite(hops)  # A virtual node also joins what no path does.
        np.add.at(totals, hops[reached].astype(int), shares[reached])
    return (np.trim_zeros(totals, "b") / max(totals.sum(), 1e-30)).tolist()


@torch.no_grad()
def mean_distance(node_states: Callable[[Batch], Tensor], batches: Iterable[Batch]) -> float:
    """The paper's measure of over-smoothing: within each graph, or among the classified nodes."""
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
