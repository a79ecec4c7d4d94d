"""New graphs in the form that a model was trained on."""

from dataclasses import replace

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.data.edges import weighted, with_direction
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.data.transforms import transformed


def conformed(graphs: Graphs, schema: Schema) -> tuple[Graphs, np.ndarray]:
    """Also, for each example: its nodes, edges or words of a kind that training did not have."""
    if schema.vocabulary and not graphs.text:
        raise UserError("This model was trained on text. Use command=predict with a table.")
    graphs, edges = replace(graphs, example=schema.example), schema.edges
    if schema.directed:  # The input's own labels come before the direction.
        wanted = ((schema.transforms or schema).edges or Encoding((), (), ())).columns[0] - 1
        own = graphs.entry_features
        own = own and Features(own.labels if wanted else own.labels[:, :0], own.values)
        graphs = with_direction(replace(graphs, entry_features=own))
    if edges and schema.weights == "adjacency and feature":  # Its column is added last.
        edges = replace(edges, means=edges.means[:-1], scales=edges.scales[:-1])
    if steps := schema.transforms:
        graphs = _with_columns(graphs, steps.nodes, steps.edges)
        unseen = count_unseen(graphs, schema, steps.nodes, steps.edges)
        graphs = _with_columns(transformed(graphs, steps), schema.nodes, edges)
    else:
        graphs = _with_columns(graphs, schema.nodes, edges)
        unseen = count_unseen(graphs, schema, schema.nodes, edges)
    if schema.weights:
        if graphs.entry_weights is None and graphs.edges:
            raise UserError("The model was trained with edge weights, and the input has none.")
        graphs = weighted(graphs, schema.weights)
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


def count_unseen(
    graphs: Graphs, schema: Schema, nodes: Encoding, edges: Encoding | None
) -> np.ndarray:
    counts = nodes.unseen(graphs.node_inputs(nodes.degrees)).astype(int)
    if graphs.text and (vocabulary := schema.vocabulary):
        counts += vocabulary.codes(graphs.text) == len(vocabulary.words)
    if edges and graphs.entry_features:
        rows = graphs.rows
        np.add.at(counts, rows[edges.unseen(graphs.entry_features) & (rows < graphs.columns)], 1)
    if graphs.example == "node":
        return counts
    counts = np.add.reduceat(counts, graphs.node_starts[:-1])
    for each in schema.featurizers:
        if isinstance(each, ExampleColumns) and graphs.example_features:
            counts += each.encoding.unseen(graphs.example_features)
    return counts


def _wanted(features: Features, encoding: Encoding, owner: str) -> Features:
    """Without the labels or the attributes that the model does not use at all."""
    (labels, values), (has_labels, has_values) = encoding.columns, features.columns
    if labels not in (0, has_labels) or values not in (0, has_values):
        raise UserError(
            f"The model needs {labels} columns of {owner} labels (whole numbers) and {values} of "
            f"{owner} attributes (decimals). The input has {has_labels} and {has_values}."
        )
    return Features(features.labels[:, :labels], features.values[:, :values])
