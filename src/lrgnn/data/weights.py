"""Edge weights, which shape GCN's adjacency and are a feature of each edge too."""

from dataclasses import replace

import numpy as np

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Weighting


def weighted(graphs: Graphs, how: Weighting) -> Graphs:
    """Graphs that have no weights get 1 for each edge."""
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
