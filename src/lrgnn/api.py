"""The public Python interface: fit on PyG graphs, load a saved model, predict."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from torch_geometric.data import Data

from lrgnn.cli import configure, typed
from lrgnn.cli.messages import explain
from lrgnn.config import flatten
from lrgnn.data.graphs import Graphs
from lrgnn.data.pyg import from_pyg, graph_problem
from lrgnn.errors import UserError
from lrgnn.models.architectures import given_architecture
from lrgnn.workflows.predictor import Predictor
from lrgnn.workflows.request import Request
from lrgnn.workflows.run import run

_Split = tuple[Iterable[int], Iterable[int], Iterable[int]]


class Model:
    """A trained model, from `fit` or `load`."""

    def __init__(self, folder: str | os.PathLike[str], device: str = "auto") -> None:
        self.folder = Path(folder).expanduser()
        self._predictor = Predictor(self.folder, device)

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


def load(folder: str | os.PathLike[str], device: str = "auto") -> Model:
    """`folder` is a finished run's, or its model/."""
    return Model(folder, device)


def fit(graphs: Iterable[Data], *, split: _Split | None = None, **options: Any) -> Model:
    """Search, tune and test on `graphs`, as the command line does, and return the tested model.

    `split` numbers the examples that train, validate and test. `options` are the command line's,
    with a dict for dotted ones: `budget="brief", train={"epochs": 20}`.
    """
    fixed = {"dataset.source": "memory", "dataset.name": "graphs", "logger": "none"}
    if options.get("architecture"):
        fixed["command"] = "finetune"
    try:
        config = configure(*(typed(*pair) for pair in (fixed | flatten(options)).items()))
    except Exception as error:
        if message := explain(error):
            raise UserError(message) from None
        raise
    if config.command not in ("run", "finetune") or config.dataset.source != "memory":
        raise UserError(
            "fit trains on the graphs that it is given, and takes no command or dataset."
        )
    items = [graphs] if isinstance(graphs, Data) else list(graphs)
    data = from_pyg(str(config.dataset.name), items, config.dataset.task)
    if split is not None:
        if config.protocol.name != "holdout" or config.protocol.splits:
            raise UserError(
                "split= is one split, so it needs protocol=holdout and no other splits."
            )
        data = _with_split(data, split)
    given = given_architecture(config)
    shown = "".join(f", {key}={value!r}" for key, value in options.items() if key != "out")
    cores = config.cores or cpu_count(only_physical_cores=True)
    run(
        Request(config, f"lrgnn.fit(graphs{', split=split' * bool(split)}{shown})", cores),
        given,
        data,
    )
    return Model(config.out, config.device)


def _with_split(graphs: Graphs, split: _Split) -> Graphs:
    parts = [np.array(list(part)) for part in split]
    if len(parts) != 3 or any(part.size and part.dtype.kind not in "iu" for part in parts):
        raise UserError("split= is three lists of whole numbers: train, validation and test.")
    train, validation, test = (part.astype(np.int64) for part in parts)
    used = np.concatenate([train, validation, test])
    if len(np.intersect1d(used, np.arange(len(graphs)))) < len(used):
        raise UserError(f"split= must use each number from 0 to {len(graphs) - 1} at most once.")
    return replace(graphs, official_split=(train, validation, test))
