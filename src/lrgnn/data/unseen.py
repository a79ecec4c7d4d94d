"""For each example, how many of its parts are of a kind that training did not have."""

import numpy as np

from lrgnn.data.features.encoding import Encoding
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.graphs import Graphs, Schema


def count_unseen(
    graphs: Graphs, schema: Schema, nodes: Encoding, edges: Encoding | None
) -> np.ndarray:
    counts = nodes.unseen(graphs.node_inputs(nodes.degrees)).astype(int)
    if graphs.text and (vocabulary := schema.vocabulary):
        counts += vocabulary.codes(graphs.text) == len(vocabulary.words)
    flagged = np.zeros(len(graphs.columns), bool)
    if edges and graphs.entry_features:
        flagged |= edges.unseen(graphs.entry_features)
    if schema.weights == "adjacency" and graphs.entry_weights is not None:
        flagged |= np.isnan(graphs.entry_weights)
    np.add.at(counts, (rows := graphs.rows)[flagged & (rows < graphs.columns)], 1)
    if graphs.example == "node":
        return counts
    counts = np.add.reduceat(counts, graphs.node_starts[:-1])
    for each in schema.featurizers:
        if isinstance(each, ExampleColumns) and graphs.example_features:
            counts += each.encoding.unseen(graphs.example_features)
    return counts
