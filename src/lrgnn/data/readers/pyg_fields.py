"""One PyG `Data` in whatever form PyG allows: read into plain arrays, or refused by name."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

from lrgnn.data.features.encoding import LARGEST

MASKS = "train_mask", "val_mask", "test_mask"
READ = "x", "edge_index", "edge_attr", "edge_weight", "adj_t", "adj", "num_nodes", "y", *MASKS
_KINDS = {
    "HeteroData": "it is heterogeneous (HeteroData). Convert it with to_homogeneous()",
    "TemporalData": "it is a stream of events (TemporalData), and not a graph",
    "HyperGraphData": "it is a hypergraph (HyperGraphData)",
}


class UnreadableError(Exception):
    """The argument says what is wrong with the graph."""


@dataclass(frozen=True, eq=False)
class Fields:
    nodes: int
    edges: np.ndarray  # [2, edges]
    x: np.ndarray | None  # [nodes, features]
    edge_attr: np.ndarray | None  # [edges, features]
    edge_weight: np.ndarray | None  # [edges]

    def form(self, name: str) -> str:
        if (features := getattr(self, name)) is None:
            return "no columns"
        kind = "decimal" if features.dtype.kind == "f" else "whole-number"
        return f"{int(np.prod(features.shape[1:]))} {kind} columns"


def each_graph(source: Any) -> Iterator[Any]:
    """The graphs of a `Data`, a `Batch`, or a list, dataset or `DataLoader` of either."""
    if isinstance(source, Batch) and hasattr(source, "_slice_dict"):
        yield from source.to_data_list()
    elif isinstance(source, Data | HeteroData | TemporalData | nx.Graph | str | dict) or not (
        isinstance(source, Iterable) or hasattr(source, "__getitem__")
    ):
        yield source
    else:
        for item in source:
            yield from each_graph(item) if isinstance(item, Batch) else [item]


def read_fields(item: Any) -> Fields:
    for kind in type(item).__mro__:
        if kind.__name__ in _KINDS:
            raise UnreadableError(_KINDS[kind.__name__])
    if not all(hasattr(item, name) for name in ("x", "edge_index", "edge_attr", "num_nodes")):
        raise UnreadableError(f"it is a {type(item).__name__}, not a torch_geometric.data.Data")
    if has(item, "n_id") and has(item, "batch_size"):
        raise UnreadableError("it is a sample from a NeighborLoader (n_id). Give the whole graph")
    if has(item, "batch") and len(np.unique(array(item.batch, "batch"))) > 1:
        raise UnreadableError(
            "its batch holds several graphs. Give a list, or Batch.from_data_list"
        )
    if has(item, "mask") and has(item, "adj"):
        raise UnreadableError(
            "it is padded (adj and mask, from ToDense). Give it before that transform"
        )
    edges, values = _edges(item)
    parts = {name: _features(getattr(item, name, None), name) for name in ("x", "edge_attr")}
    weights = _features(getattr(item, "edge_weight", None), "edge_weight")
    if values is not None and values.ndim > 1:
        parts["edge_attr"] = values
    elif values is not None and (values != 1).any():
        weights = values[:, None]
    with warnings.catch_warnings(action="ignore"):  # that it has to infer them
        nodes = int(item.num_nodes or 0)
    if not nodes:
        raise UnreadableError("it has no nodes")
    if edges.size and not 0 <= edges.min() <= edges.max() < nodes:
        raise UnreadableError(f"an edge leads to no node; they are numbered 0 to {nodes - 1}")
    for name, part in (parts | {"edge_weight": weights}).items():
        rows, wanted = (
            nodes if name == "x" else edges.shape[1],
            "" if part is weights else ", features",
        )
        if part is not None and (
            part.ndim != 2 or len(part) != rows or (part is weights and part.shape[1] != 1)
        ):
            raise UnreadableError(f"{name} has the shape {list(part.shape)}, not [{rows}{wanted}]")
        if part is not None and (np.abs(part.astype(float)) >= LARGEST).any():  # NaN is missing.
            raise UnreadableError(f"{name} is not finite, or past {LARGEST:.0e}")
    return Fields(
        nodes,
        edges,
        parts["x"],
        parts["edge_attr"],
        None if weights is None else weights[:, 0].astype(float),
    )


def has(item: Any, name: str) -> bool:
    return getattr(item, name, None) is not None


def array(value: Any, name: str) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = (
            value.detach().cpu()
            if value.layout == torch.strided
            else value.detach().cpu().to_dense()
        )
        return (value.float() if value.dtype in (torch.bfloat16, torch.float16) else value).numpy()
    if hasattr(value, "toarray"):  # SciPy's
        return value.toarray()
    try:
        return np.asarray(value)
    except ValueError:
        raise UnreadableError(f"{name} has rows of different lengths") from None


def _features(value: Any, name: str) -> np.ndarray | None:
    if value is None:
        return None
    if (values := array(value, name)).dtype.kind not in "biuf":
        raise UnreadableError(f"{name} holds {values.dtype}, and not real numbers")
    return values[:, None] if values.ndim == 1 else values


def _edges(item: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """With the values of a matrix, if that is what holds them."""
    name = next((each for each in ("edge_index", "adj_t", "adj") if has(item, each)), None)
    if name is None:
        for other, remedy in ("face", "FaceToEdge"), ("pos", "KNNGraph or RadiusGraph"):
            if has(item, other) and (other == "face" or not has(item, "x")):
                raise UnreadableError(f"it has {other} but no edge_index. Make edges with {remedy}")
        return np.empty((2, 0), np.int64), None
    held = getattr(item, name)
    if hasattr(held, "to_torch_sparse_coo_tensor"):  # torch_sparse's
        held = held.to_torch_sparse_coo_tensor()
    if name != "edge_index" or getattr(held, "layout", torch.strided) != torch.strided:
        if not isinstance(held, torch.Tensor):
            held = torch.as_tensor(array(held, name))
        if held.dim() < 2 or held.shape[0] != held.shape[1]:
            raise UnreadableError(f"{name} has the shape {list(held.shape)}, not [nodes, nodes]")
        matrix = (
            held.to_sparse(2) if held.layout == torch.strided else held.to_sparse_coo()
        ).coalesce()
        edges = array(matrix.indices(), name)
        return edges if name == "adj" else edges[::-1], array(matrix.values(), name)
    if not (edges := array(held, name)).size:
        return np.empty((2, 0), np.int64), None
    if edges.ndim != 2 or len(edges) != 2:
        raise UnreadableError(f"edge_index has the shape {list(edges.shape)}, not [2, edges]")
    if edges.dtype.kind not in "iuf" or (edges != edges.round()).any():
        raise UnreadableError("edge_index must hold whole numbers")
    return edges.astype(np.int64), None
