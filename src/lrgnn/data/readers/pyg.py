"""PyG's `Data` objects, and any dataset class that makes them."""

import contextlib
import inspect
import io
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import read_json, write_json
from lrgnn.core.specs import blamed_on, resolve
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Example, Graphs, Labels
from lrgnn.data.readers.downloads import cache_folder, own_path
from lrgnn.data.targets import Target, make_labels
from lrgnn.options.settings import DatasetConfig, TaskKind

_PARTS = "train", "val", "test"


def from_pyg(name: str, items: Sequence[Any], kind: TaskKind | None) -> Graphs:
    """Without a `kind` of task, `y` is not read."""
    if not items:
        raise UserError("There are no graphs.")
    for number, item in enumerate(items):
        if problem := graph_problem(item, items[0]):
            raise UserError(f"Graph {number} of {name}: {problem}.")
    sizes = np.array([item.num_nodes for item in items])
    starts = sizes.cumsum() - sizes
    edges = np.hstack([_edges(item) + start for item, start in zip(items, starts, strict=True)])
    labels, example = _labels(items, sizes, kind) if kind else (Labels.none(len(items)), "graph")
    node_features = _features([item.x for item in items], sizes.sum())
    edge_features = _features([i.edge_attr for i in items if _edges(i).size], edges.shape[1])
    linked = edge_features if any(edge_features.columns) else None
    graphs = Graphs.from_edges(name, sizes, edges, labels, node_features, linked)
    return replace(graphs, example=example, originals=items)


def graph_problem(item: Any, like: Any) -> str:
    """What is wrong with one `Data`, whose features should be those of `like`."""
    if not all(hasattr(item, name) for name in ("x", "edge_index", "edge_attr", "num_nodes")):
        return f"it is a {type(item).__name__}, not a torch_geometric.data.Data"
    if not (nodes := item.num_nodes):
        return "it has no nodes"
    edges = _edges(item)
    if edges.ndim != 2 or len(edges) != 2:
        return f"edge_index has the shape {list(edges.shape)}, not [2, edges]"
    if edges.size and not 0 <= edges.min() <= edges.max() < nodes:
        return f"an edge leads to no node; they are numbered 0 to {nodes - 1}"
    for name, rows in ("x", nodes), ("edge_attr", edges.shape[1]):
        own = getattr(item, name)
        if own is not None and (own.dim() not in (1, 2) or len(own) != rows):
            return f"{name} has the shape {list(own.shape)}, not [{rows}, features]"
        if own is not None and not own.float().isfinite().all():
            return f"{name} is not finite"
        comparable = name == "x" or (rows and _edges(like).size)
        if comparable and _form(own) != (wanted := _form(getattr(like, name))):
            return f"{name} has {_form(own)}, and that of the first graph {wanted}"
    return ""


def _form(features: Any) -> str:
    if features is None:
        return "no columns"
    kind = "decimal" if features.is_floating_point() else "whole-number"
    return f"{features.shape[1:].numel()} {kind} columns"


def _edges(item: Any) -> np.ndarray:
    if item.edge_index is None or not item.edge_index.numel():
        return np.empty((2, 0), np.int64)
    return item.edge_index.long().numpy(force=True)


def _features(parts: Sequence[Any], rows: int) -> Features:
    """Whole numbers are labels, as they are for an embedding."""
    if not parts or parts[0] is None:
        return Features.of(rows)
    if len({_form(part) for part in parts}) > 1:
        raise UserError("The graphs differ in the columns of edge_attr.")
    joined = torch.cat([part.reshape(len(part), -1) for part in parts])
    if joined.is_floating_point():
        return Features.of(rows, values=joined.float().numpy(force=True))
    return Features.of(rows, joined.long().numpy(force=True))


def _labels(items: Sequence[Any], sizes: np.ndarray, kind: TaskKind) -> tuple[Labels, Example]:
    if lacking := [number for number, item in enumerate(items) if item.y is None]:
        raise UserError(f"Graph {lacking[0]} has no y.")
    ys = [np.atleast_1d(torch.as_tensor(item.y).double().numpy(force=True)) for item in items]
    by_node = all(len(y) == size for y, size in zip(ys, sizes, strict=True)) and sizes.max() > 1
    ys = [y.reshape(len(y) if by_node else 1, -1) for y in ys]
    for number, y in enumerate(ys):
        if y.shape[1] != ys[0].shape[1] or np.isinf(y).any():
            raise UserError(f"The y of graph {number} is infinite, or not as long as the first.")
    columns = np.concatenate(ys).T
    names = ["y"] if len(columns) == 1 else [f"y{number}" for number in range(len(columns))]
    if kind == "auto" and len(names) == 1 and not torch.as_tensor(items[0].y).is_floating_point():
        kind = "classification"
    labels = make_labels(dict(zip(names, map(Target, columns), strict=True)), kind)
    return labels, "node" if by_node else "graph"


def load_pyg(config: DatasetConfig) -> Graphs:
    """The split is the class's own: its split= argument, its get_idx_split(), or its masks."""
    with blamed_on(f"dataset.loader={config.loader}"):
        loader = resolve(str(config.loader))
    name, arguments = config.name or loader.__name__, dict(config.arguments or {})
    accepted = inspect.signature(loader).parameters
    in_parts = "split" in accepted and "split" not in arguments
    in_parts = in_parts and accepted["split"].default in ("train", inspect.Parameter.empty)
    with _root(config, name) as (root, stale):
        if stale and "force_reload" in accepted:
            arguments["force_reload"] = True
        elif stale and any(root.rglob("processed/*")):
            raise UserError(f"The raw files in {root} may have changed. Delete its processed/.")
        if in_parts:
            parts = [loader(root=str(root), split=part, **arguments) for part in _PARTS]
        else:
            parts = [loader(root=str(root), **arguments)]
    items = [item for part in parts for item in part]
    graphs, split = from_pyg(name, items, config.task), None
    if in_parts:
        places = np.arange(3).repeat([len(part) for part in parts])
        places = places.repeat(graphs.sizes) if graphs.example == "node" else places
        split = [np.flatnonzero(places == number) for number in range(3)]
    elif hasattr(parts[0], "get_idx_split"):
        split = [np.array(parts[0].get_idx_split()[part]) for part in ("train", "valid", "test")]
    elif all(f"{part}_mask" in items[0] for part in _PARTS):
        masks = [torch.cat([item[f"{part}_mask"] for item in items]) for part in _PARTS]
        split = [np.flatnonzero(mask.reshape(len(mask), -1)[:, 0]) for mask in masks]
    return replace(graphs, official_split=(split[0], split[1], split[2]) if split else None)


@contextlib.contextmanager
def _root(config: DatasetConfig, name: str) -> Iterator[tuple[Path, bool]]:
    """The dataset's folder, and whether its raw files differ from those last processed."""
    root = Path(config.path).expanduser() if config.path else cache_folder() / "pyg" / name
    root.mkdir(parents=True, exist_ok=True)

    def stamps() -> dict[str, list[int]]:
        files = {str(file.relative_to(root)): file.stat() for file in root.glob("**/raw/**/*")}
        return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in files.items()}

    with FileLock(root / ".lrgnn.lock"):
        if not config.path and (own := own_path("pyg", name)):  # It may be read-only.
            for file in filter(Path.is_file, own.rglob("*")):
                (copy := root / file.relative_to(own)).parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy2(file, copy)
        record = root / ".lrgnn.json"
        before = read_json(record)["raw"] if record.exists() else {}
        try:
            with contextlib.redirect_stderr(io.StringIO()):  # PyG's own progress
                yield root, stamps() != before
        except OSError as error:
            raise UserError(
                f"Could not get {name} ({first_line(error)}). Put PyG's raw files under {root}, "
                f"or under pyg/{name} in the folder that LRGNN_DATA names."
            ) from None
        except (TypeError, ValueError, AssertionError, KeyError) as error:
            raise UserError(
                f"{config.loader} refused dataset.arguments={config.arguments} or its files: "
                f"{first_line(error)}."
            ) from None
        write_json(record, {"raw": stamps()})
