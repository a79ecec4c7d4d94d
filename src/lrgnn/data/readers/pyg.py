"""PyG's `Data` objects as a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.config.settings import DatasetConfig, TaskKind
from lrgnn.core.errors import UserError, counted
from lrgnn.data.features.encoding import LARGEST, Features
from lrgnn.data.graphs import Graphs, Indices, Labels
from lrgnn.data.missing_labels import without_marks
from lrgnn.data.readers.pyg_fields import (
    MASKS,
    Fields,
    UnreadableError,
    array,
    has,
    read_fields,
)
from lrgnn.data.targets import MOST_GUESSED_CLASSES, Target, make_labels


def from_pyg(name: str, items: Sequence[Any], config: DatasetConfig | None) -> Graphs:
    """Without a `config`, `y` and the masks are not read."""
    if not items:
        raise UserError("There are no graphs.")
    fields = []
    for number, item in enumerate(items):
        try:
            fields.append(read_fields(item))
        except UnreadableError as error:
            raise UserError(f"Graph {number} of {name}: {error}.") from None
    graphs = join_fields(name, fields).with_source(originals=items)
    return _labelled(graphs, items, config) if config else graphs


def join_fields(name: str, fields: Sequence[Fields]) -> Graphs:
    linked = [(number, each) for number, each in enumerate(fields) if each.edges.size]
    holders = {"x": list(enumerate(fields)), "edge_attr": linked, "edge_weight": linked}
    joined: dict[str, Any] = {}
    for part, graphs in holders.items():
        for number, each in graphs:
            if (form := each.form(part)) != (first := graphs[0][1].form(part)):
                raise UserError(
                    f"Graph {number} of {name}: {part} has {form}, "
                    f"and that of the first graph {first}."
                )
        present = [held for _, each in graphs if (held := getattr(each, part)) is not None]
        joined[part] = np.concatenate(present) if present else None
    sizes = np.array([each.nodes for each in fields])
    edges = np.hstack(
        [each.edges + start for each, start in zip(fields, sizes.cumsum() - sizes, strict=True)]
    )
    edge_features = _features(joined["edge_attr"], edges.shape[1])
    return Graphs.from_edges(
        name,
        sizes,
        edges,
        Labels.none(len(fields)),
        _features(joined["x"], sizes.sum()),
        edge_features if any(edge_features.columns) else None,
        joined["edge_weight"],
    )


def _features(joined: np.ndarray | None, rows: int) -> Features:
    """Whole numbers are labels, as they are for an embedding."""
    if joined is not None and joined.dtype.kind == "f":
        return Features.of(rows, values=joined)
    return Features.of(rows, None if joined is None else joined.astype(np.int64))


def _labelled(graphs: Graphs, items: Sequence[Any], config: DatasetConfig) -> Graphs:
    kind, masks = config.task, config.rules.masks
    if lacking := [number for number, item in enumerate(items) if item.y is None]:
        links = ""
        if has(items[lacking[0]], "edge_label"):
            links = " Predicting links (edge_label) is not supported."
        raise UserError(f"Graph {lacking[0]} has no y.{links}")
    try:
        ys = [np.atleast_1d(array(item.y, "y")) for item in items]
    except UnreadableError as error:
        raise UserError(f"In {graphs.name}, {error}.") from None
    sizes = graphs.sizes
    by_node = all(len(y) == size for y, size in zip(ys, sizes, strict=True)) and sizes.max() > 1
    ys = [y.reshape(len(y) if by_node else 1, -1) for y in ys]
    worded = ys[0].dtype.kind in "USO"
    for number, y in enumerate(ys):
        if y.dtype.kind not in ("USO" if worded else "biuf") or (
            worded and not all(isinstance(v, str | None) for v in y.flat)
        ):
            raise UserError(
                f"The y of graph {number} must hold real numbers, or in every graph words."
            )
        if y.shape[1] != ys[0].shape[1] or (not worded and (np.abs(y + 0.0) >= LARGEST).any()):
            raise UserError(f"The y of graph {number} is infinite, or not as long as the first.")
    columns = np.concatenate(ys).T
    names = ["y"] if len(columns) == 1 else [f"y{number}" for number in range(len(columns))]
    targets = [
        Target.from_words(c.tolist()) if worded else Target(c.astype(float)) for c in columns
    ]
    if config.targets:
        places = _chosen_columns(config.targets, len(columns))
        names, targets = [names[n] for n in places], [targets[n] for n in places]
    split, notes = masked_split(items, len(columns.T)) if masks else (None, [])
    is_float = ys[0].dtype.kind == "f"
    if not config.rules.no_guesses:
        from lrgnn.formats.guesses import guessed_task

        kind = guessed_task(kind, [each.numbers for each in targets], is_float, masks and by_node)
    else:
        if split:  # Only what the masks cover is a label.
            outside = ~np.isin(np.arange(len(columns.T)), np.concatenate(split))
            targets = [t._replace(numbers=np.where(outside, np.nan, t.numbers)) for t in targets]
        if kind == "auto" and len(targets) == 1:
            kind = _task_by_convention(targets[0], is_float, config.is_own)
        if split and kind == "classification" and config.missing is None:
            config = config.model_copy(update={"missing": ()})
    targets = list(without_marks(dict(zip(names, targets, strict=True)), kind, config).values())
    known: Any = np.isfinite([target.numbers for target in targets]).any(axis=0)
    if split:
        inside = np.isin(np.arange(len(known)), np.concatenate(split))
        split = tuple(part[known[part]] for part in split)
        known &= inside
    usable = np.flatnonzero(known | (not masks))
    if len(usable) < len(known):
        example = "node" if by_node else "graph"
        notes.append(
            f"left out of the splits: {counted(len(known) - len(usable), example)} "
            f"with no label{' or no mask' if split else ''}"
        )
    task, values = make_labels(
        {n: t._replace(numbers=t.numbers[usable]) for n, t in zip(names, targets, strict=True)},
        kind,
    )
    every = np.full((len(known), *values.shape[1:]), np.nan if values.ndim > 1 else 0, values.dtype)
    every[usable] = values
    owners = np.arange(len(sizes)).repeat(sizes if by_node else 1)
    own = {"graph": owners} | ({"node": np.arange(len(owners))} if by_node else {})
    return replace(
        graphs.noting(*notes).with_source(own_columns=pd.DataFrame(own)),
        task=task,
        targets=every,
        example="node" if by_node else "graph",
        official_split=split,
        usable=usable if len(usable) < len(known) else None,
    )


def _chosen_columns(wanted: Sequence[str], count: int) -> list[int]:
    """`dataset.targets` names them as y7 or 7."""
    places = {name: place for place in range(count) for name in (f"y{place}", str(place))}
    places |= {"y": 0} if count == 1 else {}
    if unknown := [name for name in wanted if name not in places]:
        raise UserError(f"dataset.targets names {unknown[0]}, and y has y0 to y{count - 1}.")
    return list(dict.fromkeys(places[name] for name in wanted))


def _task_by_convention(target: Target, is_float: bool, is_own: bool) -> TaskKind:
    """In PyG, classes are integers from 0, and measurements are floats."""
    levels = target.levels
    are_many = len(levels) > MOST_GUESSED_CLASSES
    if is_float:
        return "regression" if are_many else "auto"
    count_from_zero = are_many and levels[0] <= 0 and np.ptp(levels) == len(levels) - 1
    return "classification" if count_from_zero or not (are_many and is_own) else "auto"


def masked_split(
    items: Sequence[Any], examples: int
) -> tuple[tuple[Indices, Indices, Indices] | None, list[str]]:
    present = [name for name in MASKS if any(has(item, name) for item in items)]
    if not present:
        return None, []
    if "train_mask" not in present or "test_mask" not in present:
        raise UserError(
            f"The graphs have {' and '.join(present)}, and a split needs train_mask and test_mask."
        )
    parts, notes = [], []
    for name in MASKS:
        masks = [
            np.atleast_1d(array(getattr(item, name), name)) for item in items if has(item, name)
        ]
        mask = np.concatenate(
            [each.reshape(len(each), -1) for each in masks] or [np.zeros((examples, 1))]
        )
        if len(mask) != examples or not np.isin(mask, (0, 1)).all():
            raise UserError(
                f"{name} must have True or False for each of the {examples:,} rows of y."
            )
        if mask.shape[1] > 1:
            notes.append(f"{name} holds {mask.shape[1]} splits, and the first is used")
        parts.append(np.flatnonzero(mask[:, 0]))
    if len(np.unique(np.concatenate(parts))) < sum(map(len, parts)):
        raise UserError(f"Some rows of y are in more than one of {', '.join(present)}.")
    return (parts[0], parts[1], parts[2]), notes
