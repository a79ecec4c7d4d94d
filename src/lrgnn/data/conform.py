"""New graphs in the form that a model was trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.data.edges import restricted, weighted, with_direction, without_loop_weights
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.data.transforms import transformed
from lrgnn.data.unseen import count_unseen


def conformed(graphs: Graphs, schema: Schema) -> tuple[Graphs, np.ndarray]:
    """Also, for each example: its nodes, edges or words of a kind that training did not have."""
    if schema.vocabulary and not graphs.text:
        raise UserError("This model was trained on text. Use command=predict with a table.")
    graphs = replace(graphs, example=schema.example, reading=schema.reading)
    if not schema.weights:
        graphs = replace(graphs, loops=without_loop_weights(graphs.loops))
    graphs, edges = restricted(graphs, schema.parallel, schema.loops), schema.edges
    if not (schema.transforms or schema.nodes.degrees):
        nodes = schema.nodes.without_last(schema.loops)
        features = _labels_again(graphs.node_features, nodes, schema.label_ranges)
        graphs = replace(graphs, node_features=features)
    if schema.directed:  # The input's own labels come before the direction.
        wanted = ((schema.transforms or schema).edges or Encoding((), (), ())).columns[0] - 1
        own = graphs.entry_features
        own = own and Features(own.labels if wanted else own.labels[:, :0], own.values)
        graphs = with_direction(replace(graphs, entry_features=own))
    if edges and schema.weights == "adjacency and feature":  # Its column is added last.
        edges = edges.without_last(1)
    unseen: Any = 0
    if steps := schema.transforms:
        graphs = _with_columns(graphs, steps.nodes, steps.edges)
        unseen = count_unseen(replace(graphs, loops=None), schema, steps.nodes, steps.edges)
        graphs = restricted(transformed(graphs, steps), schema.parallel, schema.loops)
    graphs = _with_columns(graphs, schema.nodes.without_last(schema.loops), edges)
    if schema.weights:
        if graphs.entry_weights is None and graphs.edges:
            raise UserError("The model was trained with edge weights, and the input has none.")
        graphs = weighted(graphs, schema.weights)
    unseen = np.maximum(unseen, count_unseen(graphs, schema, schema.nodes, schema.edges))
    if graphs.example_features is None and schema.layout and schema.layout.examples:
        raise UserError(f"The model needs {', '.join(schema.layout.examples)} for each graph.")
    return replace(graphs, targets=np.zeros(len(unseen)), fitted=schema), unseen


def _with_columns(graphs: Graphs, nodes: Encoding, edges: Encoding | None) -> Graphs:
    features, entries = graphs.node_features, graphs.entry_features
    if not nodes.degrees:
        features = _wanted(features, nodes, "node")
    if edges and not graphs.edges:  # Self-loops alone, whose features mean nothing.
        entries = Features.of(
            graphs.nodes, *(np.zeros((graphs.nodes, n), int) for n in edges.columns)
        )
    elif edges:
        entries = _wanted(entries or Features.of(len(graphs.columns)), edges, "edge")
    return replace(graphs, node_features=features, entry_features=entries if edges else None)


def _wanted(features: Features, encoding: Encoding, owner: str) -> Features:
    """Without the labels or the attributes that the model does not use at all."""
    if owner == "edge":
        features = _labels_again(features, encoding, ())
    (labels, values), (has_labels, has_values) = encoding.columns, features.columns
    if labels not in (0, has_labels) or values not in (0, has_values):
        raise UserError(
            f"The model needs {labels} columns of {owner} labels (whole numbers) and {values} of "
            f"{owner} attributes (decimals). The input has {has_labels} and {has_values}."
        )
    return Features(features.labels[:, :labels], features.values[:, :values])


def _labels_again(
    features: Features, encoding: Encoding, ranges: Sequence[Sequence[int]]
) -> Features:
    """PyG's TUDataset has the attributes, and then each label one-hot over its whole range."""
    ranges = ranges or [(known[0], known[-1]) for known in encoding.vocabularies if known]
    widths = [last - first + 1 for first, last in ranges]
    if not widths or features.columns[0] or (start := features.columns[1] - sum(widths)) < 0:
        return features
    values, *blocks = np.split(features.values, np.cumsum([start, *widths[:-1]]), axis=1)
    is_one_hot = all(np.isin(b, (0, 1)).all() and (b.sum(axis=1) == 1).all() for b in blocks)
    if not is_one_hot or start != len(encoding.means):
        return features
    labels = [
        first + block.argmax(axis=1) for block, (first, _) in zip(blocks, ranges, strict=True)
    ]
    return Features(np.stack(labels, axis=1), values)
