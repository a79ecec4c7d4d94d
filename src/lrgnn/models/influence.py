"""How far a trained network looks: the influence score of Xu et al. (2018), by distance."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch

_DRAWS = 2  # nodes of each graph


@torch.enable_grad()
def influence_by_distance(network: Any, batch: Batch) -> list[float]:
    """Of the gradient of a node's final state by all nodes' inputs, the share at each hop.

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
