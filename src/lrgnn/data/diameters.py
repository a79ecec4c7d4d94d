"""Diameters, and the datasets of the paper's Figure 2, which are labelled by them."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from lrgnn.core.errors import UserError
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.targets import class_labels

MAX_NODES = 25_000  # of one graph: the search from every node takes their square in time
_CLASSES = 5, 14
_SOURCES_AT_ONCE = 512


def diameters(graphs: Graphs) -> Indices:
    """Each graph's longest shortest path. Nodes that no path joins do not count."""
    if (largest := graphs.sizes.max()) > MAX_NODES:
        raise UserError(f"Diameters need graphs of up to {MAX_NODES:,} nodes, not {largest:,}.")
    adjacency = _adjacency(graphs)
    return np.array([_diameter(adjacency[a:b, a:b]) for a, b in pairwise(graphs.node_starts)])


def label_by_diameter(graphs: Graphs, counts: tuple[int, int]) -> Graphs:
    """A sample with so many graphs of diameter 5 and of diameter 14, which are the classes."""
    found, random, samples = diameters(graphs), np.random.default_rng(0), []
    for diameter, count in zip(_CLASSES, counts, strict=True):
        if len(members := np.flatnonzero(found == diameter)) < count:
            raise UserError(
                f"{graphs.name} has {len(members)} graphs of diameter {diameter}, not {count}."
            )
        samples.append(random.permutation(members)[:count])
    chosen = np.sort(np.concatenate(samples))
    nodes = np.flatnonzero(np.isin(np.arange(len(graphs)), chosen).repeat(graphs.sizes))
    edges = np.array(_adjacency(graphs)[nodes][:, nodes].nonzero(), np.int64)
    return Graphs.from_edges(
        f"{graphs.name} {counts[0]}:{counts[1]}",
        graphs.sizes[chosen],
        edges[:, edges[0] != edges[1]],
        class_labels(found[chosen]),
        graphs.node_features[nodes],
    )


def _adjacency(graphs: Graphs) -> sparse.csr_array:
    rows = graphs.row_starts.astype(np.int32)
    return sparse.csr_array((graphs.gcn_weights, graphs.columns, rows))


def _diameter(adjacency: sparse.csr_array) -> int:
    nodes, longest = adjacency.shape[0], 0
    for sources in np.array_split(np.arange(nodes), 1 + nodes // _SOURCES_AT_ONCE):
        steps = sparse.csgraph.dijkstra(adjacency, indices=sources, unweighted=True)
        longest = max(longest, int(steps[np.isfinite(steps)].max()))
    return longest
