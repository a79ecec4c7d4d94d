"""What belongs together. Every split keeps a group on one side.

Each example has a few keys, and examples that share any are in one group:
  copy:     its graph, as far as the Weisfeiler-Lehman test can tell graphs apart; or its tokens
  parent:   the molecule that it is a salt, a tautomer or a stereoisomer of
  scaffold: if `dataset.split=scaffold`, or if the given split keeps scaffolds apart
  named:    its value of `dataset.group`
A key is a hash that does not depend on the other examples, so a model can keep those it learned.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.hashing import category, mix

_MAX_ROUNDS = 200


def with_groups(graphs: Graphs, settings: DatasetConfig, cores: int = 1) -> Graphs:
    keys = dict(graphs.keys)
    if isinstance(settings.group, str) and "named" not in keys:
        raise UserError(f"dataset.group={settings.group}: {graphs.name} has no such column.")
    if graphs.example == "graph" and ("parent" not in keys or not graphs.rules.copies_together):
        keys["copy"] = _copies(graphs)
    # Scaffolds that were asked for are the split itself.
    joining = {k: each for k, each in keys.items() if settings.group or k == "scaffold"}
    if settings.group and graphs.official_split and graphs.keys_in_split:
        joining = joining | graphs.keys_in_split(graphs, cores)
    if (
        "scaffold" in joining and not graphs.rules.copies_together
    ):  # Earlier runs had scaffolds alone.
        joining = {"scaffold": joining["scaffold"]}
    return replace(
        graphs, keys=keys, groups=_joined(list(joining.values())), grouped_by=(*joining,)
    )


def learned_keys(graphs: Graphs, rows: Indices) -> Indices:
    return np.unique([*(key[rows] for key in graphs.keys.values())]).astype(np.int64)


def related_to(graphs: Graphs, keys: Indices) -> NDArray[np.bool_]:
    """A mask of the examples whose group has one of these keys."""
    has = np.zeros(len(graphs), bool)
    for own in graphs.keys.values():
        has |= np.isin(own, keys)
    return np.isin(graphs.group_numbers, graphs.group_numbers[has])


def hashed(texts: Iterable[str]) -> Indices:
    return np.array(list(map(category, texts)), np.int64)


def _joined(keys: list[Indices]) -> Indices | None:
    """Each example's group, numbered in order of appearance. None if each is alone."""
    if not keys:
        return None
    count, places = len(keys[0]), [pd.factorize(each)[0] for each in keys]
    others = np.concatenate([each + count * n for n, each in enumerate(places, start=1)])
    links = np.ones(len(others)), (np.tile(np.arange(count), len(keys)), others)
    parts = connected_components(coo_array(links, shape=(count * (len(keys) + 1),) * 2))[1]
    groups = pd.factorize(parts[:count])[0]
    return groups if groups.max() + 1 < count else None


def _copies(graphs: Graphs) -> Indices:
    """A graph's colours are refined until they part no more of its nodes."""
    if graphs.text:
        places = np.arange(graphs.nodes) - graphs.node_starts[:-1].repeat(graphs.sizes)
        words = hashed(graphs.text.words)[graphs.text.tokens]
        return _sums(_mixed(words + places), graphs.sizes)
    colours, hashes = _of_features(graphs.node_inputs(False)), np.zeros(len(graphs), np.int64)
    columns, sizes, degrees = graphs.columns, graphs.sizes, np.diff(graphs.row_starts)
    bonds = _of_features(graphs.entry_features or Features.of(len(columns)))
    if graphs.entry_weights is not None:
        bonds = _mixed(bonds + graphs.entry_weights.view(np.int64))
    bonds[graphs.rows == columns] = 1
    active, kinds = np.arange(len(graphs)), np.zeros(len(graphs))
    for _ in range(_MAX_ROUNDS):
        colours = _mixed(colours + _sums(_mixed(colours[columns] + bonds), degrees))
        hashes[active] = _sums(colours, sizes)
        is_first = ~pd.Index(colours + active.repeat(sizes)).duplicated()
        kept = (found := _sums(is_first.astype(int), sizes)) > kinds
        if not kept.any():
            break
        entries = (nodes := kept.repeat(sizes)).repeat(degrees)
        columns, bonds = (nodes.cumsum() - 1)[columns[entries]], bonds[entries]
        active, sizes, kinds = active[kept], sizes[kept], found[kept]
        degrees, colours = degrees[nodes], colours[nodes]
    return hashes


def _of_features(features: Features) -> np.ndarray:
    hashes = np.zeros(len(features.labels), np.int64)
    for column in features.labels.T:
        hashes = _mixed(hashes + column)
    for column in features.values.T:
        hashes = _mixed(hashes + (column.astype(np.float64) + 0.0).view(np.int64))
    return hashes


def _mixed(numbers: np.ndarray) -> np.ndarray:
    return mix(torch.from_numpy(numbers.astype(np.int64, copy=False))).numpy()


def _sums(numbers: np.ndarray, lengths: Indices) -> np.ndarray:
    return np.add.reduceat(numbers, lengths.cumsum() - lengths)
