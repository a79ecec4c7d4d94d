"""A saved model's answers for graphs that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lrgnn.data.batching import GraphStore
from lrgnn.data.features import Encoding, Features
from lrgnn.data.graphs import Graphs
from lrgnn.errors import UserError
from lrgnn.models.saved import load_model
from lrgnn.runtime import choose_device

UNSEEN, PROBLEM = "unseen", "problem"
_BATCH_NODES = 20_000  # and one graph more, however large


class Predictor:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self.saved, network = load_model(folder)
        self._network, self._schema = network.to(self._device), self.saved.schema

    @property
    def columns(self) -> list[str]:
        task = self._schema.task
        return [*task.decode(torch.zeros(0, task.outputs)), UNSEEN, PROBLEM]

    @torch.no_grad()
    def predict(self, graphs: Graphs) -> pd.DataFrame:
        """A row for each graph, or for each node if those are the model's examples."""
        graphs = self._as_in_training(graphs)
        by_node = graphs.example == "node"
        ends = np.flatnonzero(np.diff(graphs.node_starts[:-1] // _BATCH_NODES)) + 1
        parts = np.split(np.arange(len(graphs)), graphs.node_starts[ends] if by_node else ends)
        store = GraphStore(graphs, self._device)
        logits = torch.cat([self._network(store.batch(part)).cpu() for part in parts])
        answers = pd.DataFrame(self._schema.task.decode(logits))
        finite = logits.isfinite().all(dim=1).numpy()
        answers.loc[~finite] = None
        answers[UNSEEN] = self._count_unseen(graphs)
        answers[PROBLEM] = np.where(finite, "", "its features are too far from those in training")
        return answers

    def in_place(self, graphs: Graphs | None, problems: Sequence[str]) -> pd.DataFrame:
        """A row for each of `problems`; `graphs` are the inputs that have none."""
        answers = pd.DataFrame(columns=self.columns) if graphs is None else self.predict(graphs)
        answers.index = pd.Index([place for place, problem in enumerate(problems) if not problem])
        answers = answers.astype({UNSEEN: "Int64"}).reindex(range(len(problems)))
        return answers.assign(**{PROBLEM: answers[PROBLEM].fillna(pd.Series(problems))})

    def _as_in_training(self, graphs: Graphs) -> Graphs:
        schema, nodes, entries = self._schema, graphs.node_features, graphs.entry_features
        if schema.vocabulary and not graphs.text:
            raise UserError("This model was trained on text. Use command=predict with a table.")
        if not schema.nodes.degrees:
            nodes = _wanted(nodes, schema.nodes, "node")
        if schema.edges and not graphs.edges:  # Self-loops alone, whose features mean nothing.
            blank = (np.zeros((graphs.nodes, count), int) for count in schema.edges.columns)
            entries = Features.of(graphs.nodes, *blank)
        elif schema.edges:
            entries = _wanted(entries or Features.of(len(graphs.columns)), schema.edges, "edge")
        examples = graphs.nodes if schema.example == "node" else len(graphs.sizes)
        return replace(
            graphs,
            targets=np.zeros(examples),
            node_features=nodes,
            entry_features=entries if schema.edges else None,
            example=schema.example,
            fitted=schema,
        )

    def _count_unseen(self, graphs: Graphs) -> np.ndarray:
        """An example's nodes and edges with a label, degree or word that training did not have."""
        nodes, edges = self._schema.nodes, self._schema.edges
        counts = nodes.unseen(graphs.node_inputs(nodes.degrees)).astype(int)
        if graphs.text and (vocabulary := self._schema.vocabulary):
            counts += vocabulary.codes(graphs.text) == len(vocabulary.words)
        if edges and graphs.entry_features:
            rows = graphs.rows
            np.add.at(
                counts, rows[edges.unseen(graphs.entry_features) & (rows < graphs.columns)], 1
            )
        return (
            counts if graphs.example == "node" else np.add.reduceat(counts, graphs.node_starts[:-1])
        )


def _wanted(features: Features, encoding: Encoding, owner: str) -> Features:
    """Without the labels or the attributes that the model does not use at all."""
    (labels, values), (has_labels, has_values) = encoding.columns, features.columns
    if labels not in (0, has_labels) or values not in (0, has_values):
        raise UserError(
            f"The model needs {labels} columns of {owner} labels (whole numbers) and {values} of "
            f"{owner} attributes (decimals). The input has {has_labels} and {has_values}."
        )
    return Features(features.labels[:, :labels], features.values[:, :values])
