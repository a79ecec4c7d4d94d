"""The citation graphs of Yang, Cohen and Salakhutdinov (2016), with their public split."""

import pickle
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, first_line
from lrgnn.data.edges import restricted
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.downloads import check_counts, find_file
from lrgnn.data.targets import class_labels

_VALIDATION_NODES = 500
_PICKLED = "y", "allx", "ally", "tx", "ty", "graph"


def load_planetoid(config: DatasetConfig) -> Graphs:
    name = str(config.name)
    files = [
        find_file("planetoid", file, config.url, partial(read_planetoid_file, name=file))
        for file in planetoid_files(name)
    ]
    return check_counts(read_planetoid(name, files), config, files[0].parent)


def planetoid_files(name: str) -> list[str]:
    return [f"ind.{name.lower()}.{part}" for part in (*_PICKLED, "test.index")]


def read_planetoid(name: str, files: list[Path]) -> Graphs:
    """`files` are those of `planetoid_files`, in order."""
    train_y, x, y, test_x, test_y, neighbours, test = map(read_planetoid_file, files)
    # Nodes that no file describes, as Citeseer has, keep zero features and are in no split.
    nodes, described = len(neighbours), np.concatenate([np.arange(len(y)), test])
    values, labels = np.zeros((nodes, x.shape[1]), np.float32), np.zeros(nodes, np.int64)
    values[described] = sparse.vstack([x, test_x]).toarray()
    labels[described] = np.vstack([y, test_y]).argmax(axis=1)
    edges = np.array([(node, other) for node, others in neighbours.items() for other in others]).T
    train, validation = np.split(np.arange(len(train_y) + _VALIDATION_NODES), [len(train_y)])
    features = Features.of(nodes, values=values)
    return replace(
        restricted(
            Graphs.from_edges(name, np.array([nodes]), edges, class_labels(labels), features)
        ).with_source(one_way=0),
        example="node",
        official_split=(train, validation, np.sort(test)),
    )


def read_planetoid_file(path: Path, name: str | None = None) -> Any:
    """`name` stands for the file's own, as while it is being downloaded."""
    with path.open("rb") as file:
        try:
            if (name or path.name).endswith(".index"):
                return np.array(file.read().split(), dtype=np.int64)
            return _DataUnpickler(file, encoding="latin1").load()
        except Exception as error:  # A broken pickle can raise nearly anything.
            raise UserError(f"{path} is broken ({first_line(error)}). Replace it.") from None


class _DataUnpickler(pickle.Unpickler):
    """The files are pickles, and PyG's reader would run any code in them."""

    def find_class(self, module: str, name: str) -> Any:
        if name == "csr_matrix":
            return sparse.csr_matrix
        if name == "_reconstruct":
            return np.empty(0).__reduce__()[0]
        if f"{module}.{name}" in (
            *("numpy.ndarray", "numpy.dtype", "collections.defaultdict"),
            *("__builtin__.list", "__builtin__.object", "copy_reg._reconstructor"),
            "_codecs.encode",
        ):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not data")
