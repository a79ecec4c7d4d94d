"""The public Python interface: fit on your graphs, load a saved model, predict, build a network."""

import copy
import json
import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from joblib import cpu_count
from torch import nn

from lrgnn.applied import inputs
from lrgnn.applied.readers.graphml import from_networkx
from lrgnn.applied.readers.objects import example_features, read_objects
from lrgnn.applied.readers.tables import ENDINGS, ending
from lrgnn.config.builtins import stated
from lrgnn.config.objects import configure_from
from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import DatasetConfig, ModelConfig, TrainConfig, keys_of
from lrgnn.core.errors import UserError, counted
from lrgnn.core.files import MODEL, RESULT, architecture_file, read_json
from lrgnn.core.runtime import in_float32
from lrgnn.core.specs import TARGET, instantiate, resolve, targets_in
from lrgnn.core.trust import Trust
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.pyg_fields import each_graph
from lrgnn.nas.trained import TrainedSupernet
from lrgnn.predict.predictor import Embedder, Predictor
from lrgnn.predict.pyg_network import PygNetwork
from lrgnn.predict.supernet import load_supernet
from lrgnn.report.alpha_page import read_alpha
from lrgnn.report.notebook import DrawnArchitecture, headline, notebook_view
from lrgnn.report.predictions import joined_header
from lrgnn.run.command import train
from lrgnn.run.prepare import matched
from lrgnn.run.prepared import Invocation
from lrgnn.train.learner import make_learner
from lrgnn.train.saved import model_folder

_Split = tuple[Iterable[int], Iterable[int], Iterable[int]]
_Folder = str | os.PathLike[str]
_Data = Any  # a path, a DataFrame, or the graphs of PyG or networkx


class Model:
    """A trained model, from `fit` or `load`, whose arguments it takes."""

    def __init__(self, folder: _Folder, device: str = "auto", trust: bool = False) -> None:
        self.folder = Path(folder).expanduser()
        self._device, self._trust = device, Trust(trust)
        if not self._is_search:
            _ = self._predictor  # It is checked now.

    @property
    def _is_search(self) -> bool:
        return (self.folder / "alpha.csv").exists() and not (self.folder / MODEL).exists()

    @cached_property
    def _predictor(self) -> Predictor:
        if self._is_search:
            raise UserError("A search trains no model. Run again with its out=, and no command=.")
        return Predictor(self.folder, self._device, self._trust)

    @cached_property
    def supernet(self) -> TrainedSupernet:
        """The searched supernet, of the seed that gave this model's architecture."""
        with in_float32():
            return load_supernet(self._run_folder, self._trust)

    @cached_property
    def network(self) -> nn.Module:
        """From a PyG `Batch` to logits. It is a copy: training it leaves `predict` as it is."""
        network = copy.deepcopy(self._predictor.network)
        return PygNetwork(network, self._predictor.saved.schema, example_features)

    @property
    def result(self) -> dict[str, Any]:
        """The content of the run's result.json."""
        if not (path := self._run_folder / RESULT).exists():
            raise UserError(f"{self.folder} is a model without its run's {RESULT}.")
        read_json(path)  # It refuses what it cannot read.
        result = json.loads(path.read_bytes())
        if "architecture" in result:
            result["architecture"] = DrawnArchitecture(result["architecture"], self._run_folder)
        return result

    @property
    def alpha(self) -> pd.DataFrame:
        """The content of alpha.csv: a row for each seed, epoch, decision and option."""
        if not (self._run_folder / "alpha.csv").exists():
            raise UserError(f"{self.folder} has no alpha.csv: its architecture was not searched.")
        return read_alpha(self._run_folder)

    @property
    def architecture(self) -> dict[str, Any]:
        """The content of architecture.json, as a dict that draws itself in a notebook."""
        if self._is_search:
            return self.result["architecture"]
        return DrawnArchitecture(self._predictor.saved.architecture, self._run_folder)

    @property
    def _run_folder(self) -> Path:
        is_inside = self.folder.name == MODEL and not (self.folder / RESULT).exists()
        return self.folder.resolve().parent if is_inside else self.folder

    def __repr__(self) -> str:
        if not (self._run_folder / RESULT).exists():
            return f"Model({self.folder})"
        return f"Model({headline(self.result)})"

    def _repr_html_(self) -> str:
        return notebook_view(self._run_folder, repr(self))

    def predict(self, graphs: _Data, coverage: float = 0.9) -> pd.DataFrame:
        """A row for each example, in order, with the columns of command=predict.

        It takes whatever `fit` does, and SMILES or texts. Targets are not read.
        `coverage` is that of the intervals, where the model gives any.
        """
        if not 0 < coverage < 1:
            raise UserError(f"coverage={coverage}, and must be between 0 and 1.")
        predictor = copy.copy(self._predictor)
        predictor.coverage = coverage
        return _applied(predictor, graphs)

    def embed(self, graphs: _Data) -> np.ndarray:
        """[examples, hidden]: the readout's vector for each, or NaN for one that is unreadable.

        It takes whatever `predict` does. An ensemble's vectors stand side by side.
        """
        table = _applied(embedder := Embedder(self._predictor), graphs)
        return table.iloc[:, -embedder.width - 2 : -2].to_numpy(np.float32, na_value=np.nan)


def _applied(predictor: Predictor, graphs: _Data) -> pd.DataFrame:
    is_path = isinstance(graphs, str) and (predictor.saved.inputs == "graphs" or _is_file(graphs))
    if is_path or isinstance(graphs, os.PathLike):
        return _gathered(inputs.predict_path(predictor, Path(graphs).expanduser()), predictor)
    if not isinstance(graphs, pd.DataFrame):
        items = list(each_graph(graphs))
        if any(isinstance(item, nx.Graph) for item in items):
            tables = from_networkx(items)
            return _gathered(inputs.predict_graph_tables(predictor, tables), predictor)
        if not any(isinstance(item, str) for item in items):
            predictions, notes = inputs.predict_pyg(predictor, items)
            _warn(notes)
            return predictions
        index = graphs.index if isinstance(graphs, pd.Series) else None
        graphs = pd.DataFrame({predictor.saved.inputs: items}, index)
    table = _gathered(inputs.predict_table(predictor, graphs), predictor).set_axis(graphs.index)
    return pd.concat([graphs, table.iloc[:, graphs.shape[1] :]], axis=1)


def load(folder: _Folder, device: str = "auto", trust: bool = False) -> Model:
    """Open a saved model.

    Args:
        folder: A finished run's folder, or its model/.
        device: auto, cpu, cuda or mps.
        trust: Whether to import classes of someone's own that the model names.
    """
    return Model(folder, device, trust)


def fit(graphs: _Data, *, split: _Split | None = None, **options: Any) -> Model:
    """Search, tune and test, as the command line does, and return the tested model.

    Args:
        graphs: A dataset's name such as "mutag", a path, a DataFrame of SMILES, or graphs of PyG or
            networkx.
        split: The numbers of the examples that train, validate and test.
        **options: Those of the command line, with a dict for dotted keys:
            `budget="brief", train={"epochs": 20}`. `command="search"` stops after the search.
    """
    started = time.time()
    config, read = _configured(graphs, options)
    others = config.protocol.splits or config.dataset.names_a_split
    if split is not None and (config.protocol.name != "holdout" or others):
        raise UserError("split= is one split, so it needs protocol=holdout and no other splits.")
    shown = "".join(f", {key}={value!r}" for key, value in options.items() if key != "out")
    cores = config.cores or cpu_count(only_physical_cores=True)
    line = f"lrgnn.fit(graphs, split=split{shown})" if split else f"lrgnn.fit(graphs{shown})"
    reader = read if split is None else lambda dataset: _with_split(read(dataset), split)
    with in_float32():
        train(config, Invocation(line, cores, started=started), reader)
    return Model(config.out, config.device, trust=True)  # The run has checked all that it names.


def build(architecture: _Folder | Mapping[str, Any], graphs: _Data, **options: Any) -> nn.Module:
    """An untrained network from a PyG `Batch` to logits [examples, outputs].

    Args:
        architecture: What `architecture=` takes, or `Model.architecture`. One that comes from a
            run keeps that run's hidden size, dropout and head.
        graphs: As for `fit`. They give the sizes of the input and the output.
        **options: As for `fit`, such as `train={"hidden": 64}`.
    """
    described = dict(architecture) if isinstance(architecture, Mapping) else None
    if saved := _saved_with(architecture):
        described, options = saved["architecture"], _shape_of(saved, options) | flatten(options)
    if described is None:
        options = {"architecture": architecture} | options
    else:
        options = {"block": described.get("block", "paper")} | options
        options = {"model": described.get("model", "lrgnn")} | options
    config, read = _configured(graphs, options)
    learner = make_learner(config.model, config.train).configured(config)
    if described is not None:
        learner = learner.restored(described, "The architecture", config.trusted)
    if not learner.epochs:
        raise UserError(f"model={config.model.name} is no network, so there is nothing to build.")
    with in_float32():
        data, learner = matched(load_dataset(config.dataset, read(config.dataset)), learner)
        schema = data.featurized(learner.featurizers(), data.labelled).schema
        return PygNetwork(
            learner.network_learner.sized(schema).build(schema), schema, example_features
        )


def _saved_with(architecture: Any) -> dict[str, Any] | None:
    """The content of model.json, if the architecture is that of a finished run's model."""
    if isinstance(architecture, DrawnArchitecture):
        folder, described = architecture.folder, dict(architecture)
    elif not isinstance(architecture, Mapping) and (path := architecture_file(str(architecture))):
        folder, described = path.parent, read_json(path)
    else:
        return None
    path = model_folder(folder) / "model.json"
    return read_json(path) | {"architecture": described} if path.exists() else None


def _shape_of(saved: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    given = flatten(options)
    keys = [name for name, key in keys_of(TrainConfig).items() if key.inherited]
    train = {key: value for key, value in saved["training"].items() if key in keys}
    train.pop("optimizer")  # It may name a class, and is no part of the network.
    if "model.max_parameters" in given:
        del train["hidden"]
    keys = [*ModelConfig.model_fields.keys() - {"name", "block", "max_parameters"}, "network"]
    model = {key: value for key, value in saved["model"].items() if key in keys}
    Trust(bool(given.get("trust"))).check(targets_in(model), "The model")
    return flatten({"train": train, "model": model}) | {
        "block": saved["model"].get("block", "paper")
    }


def _configured(
    graphs: _Data, options: Mapping[str, Any]
) -> tuple[Config, Callable[[DatasetConfig], Graphs]]:
    """The settings that suit these graphs, and their reader."""
    fixed: dict[str, Any] = {"logger": "none"}
    if options.get("architecture") or options.get("checkpoint"):
        fixed["command"] = "finetune"
    given = flatten(options)
    if isinstance(graphs, str) and stated("dataset", graphs) and not Path(graphs).exists():
        fixed["dataset"] = graphs
        sources = [configure_from(fixed | given).dataset.source] if "dataset" not in given else []

        def read(dataset: DatasetConfig) -> Graphs:
            return instantiate(dataset.spec, dataset)
    elif isinstance(graphs, str | os.PathLike | pd.DataFrame):
        frame = [graphs] if isinstance(graphs, pd.DataFrame) else []
        path = Path("DataFrame" if frame else graphs).expanduser()
        fixed |= {"dataset": "smiles" if frame else inputs.source_at(path), "dataset.path": path}
        sources = ["smiles", "text"] if frame else ["smiles", "text", "edges", "graphml", "tu"]

        def read(dataset: DatasetConfig) -> Graphs:
            return resolve(dataset.spec[TARGET])(dataset, *frame)
    else:
        items, sources = list(each_graph(graphs)), ["memory"]
        fixed["dataset"] = "memory"

        def read(dataset: DatasetConfig) -> Graphs:
            return read_objects(dataset, items)

    config = configure_from(fixed | given)
    if config.command not in ("run", "search", "finetune") or config.dataset.source not in sources:
        raise UserError(
            "fit trains on the graphs that it is given, and takes no dataset, and no command "
            "but search."
        )
    if sources == ["memory"] and len(items) == 1 and not config.model.supports.blocks:
        # On one graph, the shallow models get the recipe of the citation graphs.
        fixed["dataset"] = "memory_nodes"
        seen = read(config.dataset)
        fixed |= {} if seen.task.kind == "classification" else {"train.consistency": 0}
        config = configure_from(fixed | given)
    return config, read


def _with_split(graphs: Graphs, split: _Split) -> Graphs:
    """The numbers are places in the user's input, some of which may have been left out."""
    parts = [np.array(list(part)) for part in split]
    if len(parts) != 3 or any(part.size and part.dtype.kind not in "iu" for part in parts):
        raise UserError("split= is three lists of whole numbers: train, validation and test.")
    places = (
        pd.RangeIndex(len(graphs))
        if graphs.source.own_columns is None
        else graphs.source.own_columns.index
    )
    used, count = np.concatenate(parts), len(graphs) + len(graphs.source.skipped_lines)
    if len(np.intersect1d(used, np.arange(count))) < len(used):
        raise UserError(f"split= must use each number from 0 to {count - 1} at most once.")
    found = (places.get_indexer(part.astype(np.int64)) for part in parts)
    train, validation, test = (part[np.isin(part, graphs.labelled)] for part in found)
    notes = ["split= takes the place of the masks"] if graphs.official_split is not None else []
    if unused := len(graphs.labelled) - len(train) - len(validation) - len(test):
        notes.append(f"left out: {counted(unused, 'example')} that split= does not number")
    return replace(graphs.noting(*notes), official_split=(train, validation, test))


def _is_file(text: str) -> bool:
    """As opposed to being one SMILES or one text."""
    return os.path.exists(Path(text).expanduser()) or ending(Path(text)) in (*ENDINGS, ".zip")  # noqa: PTH110


def _gathered(predicted: inputs.Predicted, predictor: Predictor) -> pd.DataFrame:
    header = joined_header(predicted.header, predictor.columns)
    parts = [
        pd.concat([pd.DataFrame(cells), predictions], axis=1).set_axis(header, axis=1)
        for cells, predictions in predicted.chunks
    ]
    _warn(predicted.notes, depth=5)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=header)


def _warn(notes: Iterable[str], depth: int = 4) -> None:
    for note in notes:
        warnings.warn(f"{note}.", stacklevel=depth)
