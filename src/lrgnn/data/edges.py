"""The direction and the weights of edges, as networks see them."""

from dataclasses import replace

import numpy as np

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Weighting

ALONG, AGAINST, BOTH = 0, 1, 2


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
        notes=tuple(note for note in graphs.notes if "one-way" not in note),
        directed=True,
    )


def weighted(graphs: Graphs, how: Weighting) -> Graphs:
    """Weights shape GCN's adjacency, and are a feature of each edge too. The default is 1."""
    rows, columns = graphs.rows, graphs.columns
    weights = np.ones(len(columns)) if graphs.entry_weights is None else graphs.entry_weights
    entries = graphs.entry_features
    if how == "adjacency and feature":
        entries = entries or Features.of(len(columns))
        entries = Features(entries.labels, np.column_stack([entries.values, weights]))

    # Propagation needs a symmetric matrix with no negative entry.
    mirrored = np.lexsort((rows, columns))
    strengths = np.where(rows != columns, np.abs(weights) + np.abs(weights[mirrored]), 0)
    # A self-loop has its graph's mean weight, so that the weights' unit does not matter.
    owners = np.arange(len(graphs.sizes)).repeat(graphs.sizes)[rows]
    means = np.bincount(owners, strengths) / np.maximum(1, np.bincount(owners, rows != columns))
    strengths[rows == columns] = np.where(means > 0, means, 1).repeat(graphs.sizes)
    scales = np.bincount(rows, strengths) ** -0.5
    normalised = (strengths * (scales[rows] * scales[columns])).astype(np.float32)
    return replace(graphs, entry_features=entries, gcn_weights=normalised, weighting=how)
