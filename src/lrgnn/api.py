"""The public Python interface: fit on your graphs, load a saved model, predict, build a network."""

import copy
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from torch import nn
from torch_geometric.data import Data

from lrgnn.compose.objects import configure_from
from lrgnn.core.errors import UserError
from lrgnn.core.files import MODEL, RESULT, read_json
from lrgnn.core.runtime import in_float32
from lrgnn.core.trust import Trust
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.pyg import from_pyg, graph_problem
from lrgnn.engine.learner import make_learner
from lrgnn.learners.pyg_network import PygNetwork
from lrgnn.options.config import Config
from lrgnn.plans.predictor import Predictor
from lrgnn.plans.prepare import for_learner
from lrgnn.plans.request import Request
from lrgnn.plans.run import run

_Split = tuple[Iterable[int], Iterable[int], Iterable[int]]
_Folder = str | os.PathLike[str]


class Model:
    """A trained model, from `fit` or `load`."""

    def __init__(self, folder: _Folder, device: str = "auto", trust: bool = False) -> None:
        self.folder = Path(folder).expanduser()
        self._predictor = Predictor(self.folder, device, Trust(trust))

    @cached_property
    def network(self) -> nn.Module:
        """From a PyG `Batch` to logits. It is a copy: training it leaves `predict` as it is."""
        return PygNetwork(copy.deepcopy(self._predictor.network), self._predictor.saved.schema)

    @property
    def result(self) -> dict[str, Any]:
        """The content of the run's result.json."""
        places = self.folder, *([self.folder.resolve().parent] if self.folder.name == MODEL else [])
        for path in (place / RESULT for place in places):
            if path.exists():
                read_json(path)  # It refuses what it cannot read.
                return json.loads(path.read_bytes())
        raise UserError(f"{self.folder} is a model without its run's {RESULT}.")

    def predict(self, graphs: Iterable[Data]) -> pd.DataFrame:
        """A row for each graph, in order, with the columns of command=predict. `y` is not read.

        A model that classifies nodes gives a row for each node.
        """
        items = [graphs] if isinstance(graphs, Data) else list(graphs)
        if self._predictor.saved.schema.example == "node":
            return self._predictor.predict(from_pyg("the input", items, None))
        problems = [graph_problem(item, item) for item in items]
        good = [item for item, problem in zip(items, problems, strict=True) if not problem]
        joined = from_pyg("the input", good, None) if good else None
        return self._predictor.in_place(joined, problems)


def load(folder: _Folder, device: str = "auto", trust: bool = False) -> Model:
    """`folder` is a finished run's, or its model/. `trust` lets it import the classes it names."""
    return Model(folder, device, trust)


def fit(graphs: Iterable[Data], *, split: _Split | None = None, **options: Any) -> Model:
    """Search, tune and test on `graphs`, as the command line does, and return the tested model.

    `split` numbers the examples that train, validate and test. `options` are the command line's,
    with a dict for dotted ones: `budget="brief", train={"epochs": 20}`.
    """
    config, data = _configured(graphs, options)
    if split is not None:
        if config.protocol.name != "holdout" or config.protocol.splits:
            raise UserError(
                "split= is one split, so it needs protocol=holdout and no other splits."
            )
        data = _with_split(data, split)
    shown = "".join(f", {key}={value!r}" for key, value in options.items() if key != "out")
    cores = config.cores or cpu_count(only_physical_cores=True)
    with in_float32():
        run(
            Request(config, f"lrgnn.fit(graphs{', split=split' * bool(split)}{shown})", cores), data
        )
    return Model(config.out, config.device, trust=True)  # The run has checked all that it names.


def build(
    architecture: _Folder | Mapping[str, Any], graphs: Iterable[Data], **options: Any
) -> nn.Module:
    """An untrained network like `Model.network`, sized for `graphs`.

    `architecture` is what `architecture=` takes, or the dict of that name in `Model.result`.
    """
    described = dict(architecture) if isinstance(architecture, Mapping) else None
    if described is None:
        options = {"architecture": architecture} | options
    elif "model" not in options:
        options |= {"model": described.get("model", "lrgnn")}
    config, data = _configured(graphs, options)
    learner = make_learner(config.model, config.train).configured(config)
    if described is not None:
        learner = learner.restored(described, "The architecture", config.trusted)
    if not learner.epochs:
        raise UserError(f"model={config.model.name} is no network, so there is nothing to build.")
    with in_float32():
        data = for_learner(load_dataset(config.dataset, data), learner)
        schema = data.featurized(learner.featurizers(), np.arange(len(data))).schema
        return PygNetwork(learner.build(schema), schema)


def _configured(graphs: Iterable[Data], options: Mapping[str, Any]) -> tuple[Config, Graphs]:
    fixed = {"dataset.source": "memory", "dataset.name": "graphs", "logger": "none"}
    if options.get("architecture"):
        fixed["command"] = "finetune"
    config = configure_from(fixed | dict(options))
    if config.command not in ("run", "finetune") or config.dataset.source != "memory":
        raise UserError(
            "fit trains on the graphs that it is given, and takes no command or dataset."
        )
    items = [graphs] if isinstance(graphs, Data) else list(graphs)
    return config, from_pyg(str(config.dataset.name), items, config.dataset.task)


def _with_split(graphs: Graphs, split: _Split) -> Graphs:
    parts = [np.array(list(part)) for part in split]
    if len(parts) != 3 or any(part.size and part.dtype.kind not in "iu" for part in parts):
        raise UserError("split= is three lists of whole numbers: train, validation and test.")
    train, validation, test = (part.astype(np.int64) for part in parts)
    used = np.concatenate([train, validation, test])
    if len(np.intersect1d(used, np.arange(len(graphs)))) < len(used):
        raise UserError(f"split= must use each number from 0 to {len(graphs) - 1} at most once.")
    return replace(graphs, official_split=(train, validation, test))
