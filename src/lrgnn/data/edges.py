"""The direction, the weights and the repeats of edges, as networks see them."""

from dataclasses import replace

import numpy as np

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Weighting, adjacency, changed

ALONG, AGAINST, BOTH = 0, 1, 2


def restricted(graphs: Graphs, parallel: bool = False, loops: int = 0) -> Graphs:
    """With parallel edges only if `parallel`, and with so many values for self-loops."""
    own = np.zeros((graphs.nodes, 1)) if graphs.loops is None else graphs.loops
    own = np.pad(own, [(0, 0), (0, max(0, loops - own.shape[1]))])
    graphs = graphs.noting(*changed(0 if loops else int(own[:, 0].sum()), "self-loop", "dropped"))
    graphs = replace(graphs, loops=own[:, :loops] if loops else None, parallel=parallel)
    if not graphs.rules.gaps_and_limits and graphs.entry_weights is not None:
        graphs = replace(graphs, entry_weights=np.nan_to_num(graphs.entry_weights, nan=1))
    if parallel or graphs.text:
        return graphs
    rows, listed, weights = graphs.rows, graphs.entry_listed, graphs.entry_weights
    if (kept := np.r_[True, np.diff(rows * graphs.nodes + graphs.columns) > 0]).all():
        return graphs
    dropped = (~kept).sum() // 2 if listed is None else listed[~kept].sum()
    return replace(
        graphs.noting(*changed(int(dropped), "repeated edge", "dropped")),
        **adjacency(rows[kept], graphs.columns[kept]),
        entry_features=graphs.entry_features and graphs.entry_features[kept],
        entry_weights=None if weights is None else weights[kept],
        entry_listed=None if listed is None else listed[kept],
    )


def without_loop_weights(loops: np.ndarray | None) -> np.ndarray | None:
    """The features of the self-loops, if they have any, keep their columns."""
    if loops is None:
        return None
    return (
        loops[:, :1] if loops.shape[1] <= 2 else np.where(np.arange(loops.shape[1]) == 1, 0, loops)
    )


def with_direction(graphs: Graphs) -> Graphs:
    """Messages still pass both ways, and a label on each says which way it goes.

    Graphs whose source has no directions get BOTH on every edge.
    """
    labels = np.full(len(graphs.columns), BOTH)
    if (listed := graphs.entry_listed) is not None:
        mirrored = listed[np.lexsort((graphs.rows, graphs.columns))]
        labels[listed & ~mirrored], labels[mirrored & ~listed] = ALONG, AGAINST
    own = graphs.entry_features or Features.of(len(labels))
    return replace(
        graphs,
        entry_features=Features(np.column_stack([own.labels, labels]), own.values),
        directed=True,
    )


def weighted(graphs: Graphs, how: Weighting) -> Graphs:
    """Weights shape GCN's adjacency, and are a feature of each edge too."""
    rows, columns = graphs.rows, graphs.columns
    weights = np.ones(len(columns)) if graphs.entry_weights is None else graphs.entry_weights
    entries = graphs.entry_features
    if how == "adjacency and feature":
        entries = entries or Features.of(len(columns))
        entries = Features(entries.labels, np.column_stack([entries.values, weights]))

    # Propagation needs a symmetric matrix with no negative entry.
    mirrored = np.lexsort((rows, columns))
    strengths = np.where(rows != columns, np.abs(weights) + np.abs(weights[mirrored]), np.nan)
    # A self-loop has its graph's mean weight, so that the weights' unit does not matter. So has an
    # edge without one, whose feature marks it as missing.
    owners, known = np.arange(len(graphs.sizes)).repeat(graphs.sizes)[rows], ~np.isnan(strengths)
    means = np.bincount(owners, np.nan_to_num(strengths)) / np.bincount(owners, known).clip(1)
    strengths = np.where(known, strengths, np.where(means > 0, means, 1)[owners])
    scales = np.bincount(rows, strengths) ** -0.5
    normalised = (strengths * (scales[rows] * scales[columns])).astype(np.float32)
    return replace(graphs, entry_features=entries, gcn_weights=normalised, weighting=how)
