"""A saved model's predictions for graphs that it has not seen."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from lrgnn.core.errors import UserError
from lrgnn.core.parallel import limited_to
from lrgnn.core.runtime import choose_device, in_float32
from lrgnn.core.task import Predictions
from lrgnn.core.trust import Trust
from lrgnn.data.batching import GraphStore
from lrgnn.data.conform import conformed
from lrgnn.data.graphs import Graphs
from lrgnn.nn.ensemble import Ensemble
from lrgnn.nn.sized import SizedByData
from lrgnn.report.predictions import PROBLEM, UNSEEN, prediction_table
from lrgnn.train.saved import load_model

_BATCH_NODES = 4_000  # and one graph more, however large. Larger states leave the CPU's cache.


class Predictor:
    def __init__(self, folder: Path, device: str, trust: Trust, cores: int | None = None) -> None:
        self._device, self.cores = choose_device(device), cores
        self.coverage = 0.9  # of any intervals
        with in_float32(), torch.random.fork_rng(devices=[]):
            self.saved, network = load_model(folder, trust)
        if any(isinstance(each, SizedByData) for each in network.modules()):
            self._device = "cpu"  # They compute with SciPy, or in double precision.
        self.network, self._schema = network.to(self._device), self.saved.schema

    @property
    def columns(self) -> list[str]:
        task = self._schema.task
        nothing = torch.zeros(0, task.outputs)
        return [*task.decode(nothing), *self._extras(nothing, np.empty(0), None), UNSEEN, PROBLEM]

    def predict(self, graphs: Graphs) -> pd.DataFrame:
        """A row for each graph, or for each node if those are the model's examples."""
        logits, unseen, store = self.logits(graphs)
        extras = self._extras(logits, unseen, store)
        return prediction_table(self._schema.task, logits, unseen, extras)

    @torch.no_grad()
    @in_float32()
    def logits(self, graphs: Graphs) -> tuple[Tensor, np.ndarray, GraphStore]:
        graphs, unseen = conformed(graphs, self._schema)
        by_node = graphs.example == "node"
        ends = np.flatnonzero(np.diff(graphs.node_starts[:-1] // _BATCH_NODES)) + 1
        parts = np.split(np.arange(len(graphs)), graphs.node_starts[ends] if by_node else ends)
        with limited_to(self.cores):
            store = GraphStore(graphs, self._device)
        logits = torch.cat([self.network(store.batch(part)).cpu() for part in parts])
        return self._schema.calibration(logits), unseen, store

    def _extras(self, logits: Tensor, unseen: np.ndarray, store: GraphStore | None) -> Predictions:
        """Such as intervals, from a network that has a method for them."""
        if not hasattr(network := cast(Any, self.network), "further_predictions"):
            return {}
        blocks = store.graph_blocks(np.arange(len(logits))) if store else {}
        return network.further_predictions(self._schema.task, logits, unseen, blocks, self.coverage)

    def in_place(self, graphs: Graphs | None, problems: Sequence[str]) -> pd.DataFrame:
        """A row for each of `problems`; `graphs` are the inputs that have none."""
        predictions = pd.DataFrame(columns=self.columns) if graphs is None else self.predict(graphs)
        predictions.index = pd.Index([n for n, problem in enumerate(problems) if not problem])
        predictions = predictions.astype({UNSEEN: "Int64"}).reindex(range(len(problems)))
        return predictions.assign(**{PROBLEM: predictions[PROBLEM].fillna(pd.Series(problems))})


class Embedder(Predictor):
    """In the place of its predictions, the vectors that reach the network's head."""

    def __init__(self, predictor: Predictor) -> None:
        vars(self).update(vars(predictor))
        members = self.network if isinstance(self.network, Ensemble) else [self.network]
        self._heads: list[Any] = [_first_of_head(each) for each in members]
        if None in self._heads:
            raise UserError(f"model={self.saved.model.name} has no one readout to embed with.")
        self._widths = [min(each.in_features, self.saved.training.hidden) for each in self._heads]
        self.width = sum(self._widths)

    @property
    def columns(self) -> list[str]:
        return [*(f"embedding{n}" for n in range(self.width)), UNSEEN, PROBLEM]

    def predict(self, graphs: Graphs) -> pd.DataFrame:
        seen: list[Tensor] = []
        with ExitStack() as hooks:
            for head in self._heads:
                hooks.enter_context(head.register_forward_pre_hook(lambda _, x: seen.append(x[0])))
            _, unseen, _ = self.logits(graphs)
        step = len(self._heads)  # Side inputs come after the readout.
        parts = [torch.cat(seen[n::step])[:, :width] for n, width in enumerate(self._widths)]
        vectors = pd.DataFrame(torch.cat(parts, dim=1).cpu().numpy(), columns=self.columns[:-2])
        return vectors.assign(**{UNSEEN: unseen, PROBLEM: ""})


def _first_of_head(network: nn.Module) -> nn.Module | None:
    ends = getattr(network, "ends", None)  # of AutoAttend
    return getattr(network, "head", None) or getattr(ends, "classifier", None)
