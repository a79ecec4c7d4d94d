"""A saved model's answers for graphs that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lrgnn.core.runtime import choose_device, in_float32
from lrgnn.core.trust import Trust
from lrgnn.data.batching import GraphStore
from lrgnn.data.conform import conformed
from lrgnn.data.graphs import Graphs
from lrgnn.learners.saved import load_model
from lrgnn.reporting.predictions import PROBLEM, UNSEEN, answers_of

_BATCH_NODES = 4_000  # and one graph more, however large. Larger states leave the CPU's cache.


class Predictor:
    def __init__(self, folder: Path, device: str, trust: Trust, cores: int | None = None) -> None:
        self._device, self.cores = choose_device(device), cores
        with in_float32(), torch.random.fork_rng(devices=[]):
            self.saved, network = load_model(folder, trust)
        if self._device == "mps" and any(b.dtype == torch.float64 for b in network.buffers()):
            self._device = "cpu"
        self.network, self._schema = network.to(self._device), self.saved.schema

    @property
    def columns(self) -> list[str]:
        task = self._schema.task
        return [*task.decode(torch.zeros(0, task.outputs)), UNSEEN, PROBLEM]

    @torch.no_grad()
    @in_float32()
    def predict(self, graphs: Graphs) -> pd.DataFrame:
        """A row for each graph, or for each node if those are the model's examples."""
        graphs, unseen = conformed(graphs, self._schema)
        by_node = graphs.example == "node"
        ends = np.flatnonzero(np.diff(graphs.node_starts[:-1] // _BATCH_NODES)) + 1
        parts = np.split(np.arange(len(graphs)), graphs.node_starts[ends] if by_node else ends)
        store = GraphStore(graphs, self._device)
        logits = torch.cat([self.network(store.batch(part)).cpu() for part in parts])
        return answers_of(self._schema.task, logits, unseen)

    def in_place(self, graphs: Graphs | None, problems: Sequence[str]) -> pd.DataFrame:
        """A row for each of `problems`; `graphs` are the inputs that have none."""
        answers = pd.DataFrame(columns=self.columns) if graphs is None else self.predict(graphs)
        answers.index = pd.Index([place for place, problem in enumerate(problems) if not problem])
        answers = answers.astype({UNSEEN: "Int64"}).reindex(range(len(problems)))
        return answers.assign(**{PROBLEM: answers[PROBLEM].fillna(pd.Series(problems))})
