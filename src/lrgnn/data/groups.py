"""What belongs together. Every split keeps a group on one side.

Each example has a few keys, and examples that share any are in one group:
  copy:     its graph or its tokens. Graphs that share it are joined only if they are isomorphic
  parent:   the molecule that it is a salt, a tautomer or a stereoisomer of
  scaffold: if `dataset.split=scaffold`, or if the given split keeps scaffolds apart
  named:    its value of `dataset.group`
A key is a hash that does not depend on the other examples, so a model can keep those it learned.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.copies import first_copies, graph_hashes
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.hashing import category


def with_groups(
    graphs: Graphs, settings: DatasetConfig, cores: int = 1, full_hashes: bool = False
) -> Graphs:
    """`full_hashes` gives the keys that the checkpoints of format 4 know."""
    keys = dict(graphs.keys)
    if isinstance(settings.group, str) and "named" not in keys:
        raise UserError(f"dataset.group={settings.group}: {graphs.name} has no such column.")
    rules = graphs.rules
    has_parents = graphs.smiles and rules.copies_together  # They include the copies.
    if graphs.example == "graph" and settings.group and not has_parents:
        keys["copy"] = graph_hashes(graphs, in_full=full_hashes or not rules.isomorphic_copies)
    # Scaffolds that were asked for are the split itself.
    joining = {k: each for k, each in keys.items() if settings.group or k == "scaffold"}
    if "copy" in joining and rules.isomorphic_copies and not graphs.text:
        joining["copy"] = first_copies(graphs, keys["copy"])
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
