"""Ids and running numbers. Files are often saved class after class, so these can give it away."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.graphs import Graphs, Layout

_FEWEST_ROWS, _FEWEST_GRAPHS = 40, 10  # to judge by
_NEARLY_ALL = 0.9
_PER_STEM = 5  # names for each stem, from which they count as numbered
_ID = re.compile(r"(^|[\W_])((s?u|uu|gu)?id|identifier)$", re.IGNORECASE)


def is_id(values: np.ndarray, owners: np.ndarray, name: str, options: str) -> bool:
    """Whether a column counts the rows or the graphs in file order, or is named as an id.

    `values` are words, or numbers with NaN where missing, and `owners` has each one's graph. A
    column that may be either an id or a feature is refused, with the `options` that settle it.
    """
    is_words = values.dtype.kind in "UO"
    known = values != "" if is_words else np.isfinite(values)
    values, owners = values[known], owners[known]
    of_graphs = pd.Series(values).groupby(owners, sort=False)
    is_constant = bool((of_graphs.nunique() == 1).all())
    entries = of_graphs.first().to_numpy() if is_constant else values
    if len(entries) < (_FEWEST_GRAPHS if is_constant else _FEWEST_ROWS):
        return False
    numbers = _numbers_in(entries) if is_words else entries
    is_whole = not (numbers % 1).any()
    # An id such as atom_type_id, which many rows share, is a feature.
    all_differ = len(np.unique(entries)) > _NEARLY_ALL * len(entries)
    is_named = _ID.search(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", name))
    if is_named and all_differ and (is_words or is_whole):
        return True
    rises = is_whole and bool((np.diff(numbers) > 0).all())
    if rises and np.ptp(np.diff(numbers)) == 0:
        return True
    if not is_constant and count_within_graphs(numbers, owners):
        return True
    if rises or (is_words and recur(values, owners) is False):
        habit = "rises from the first row to the last" if rises else "has other words in each graph"
        raise UserError(f"{name} {habit}, so it may be an id or a feature. {options}")
    return False


def _numbers_in(words: np.ndarray) -> np.ndarray:
    """Of n0, n1 and n2 they are 0, 1 and 2. Words with different stems have none."""
    parts = pd.Series(words).str.extract(r"^(\D*)(\d{1,15})$")
    if parts[0].nunique(dropna=False) > 1:
        return np.full(len(words), np.nan)
    return parts[1].to_numpy(float)


def count_within_graphs(values: np.ndarray, owners: np.ndarray) -> bool:
    """Whether they run from 0 or 1 again in each graph."""
    places = pd.Series(values).groupby(owners).cumcount().to_numpy()
    is_long = len(values) >= _FEWEST_ROWS and places.max() > 1
    return is_long and any(np.array_equal(values, places + first) for first in (0, 1))


def recur(words: np.ndarray, owners: np.ndarray) -> bool | None:
    """Whether other graphs have them too, so that they can be learned. None with too few graphs."""
    if len(np.unique(owners)) < _FEWEST_GRAPHS:
        return None
    holders = pd.Series(owners).groupby(words).transform("nunique")
    return bool((holders > 1).mean() > 1 - _NEARLY_ALL)


def are_numbered(names: Iterable[str]) -> bool:
    """As n0, n1 and n2 are, or A, B and C, and as Fp1, Cz and O2 are not."""
    distinct = set(names)
    stems = {re.sub(r"[\W\d_]+", "", name) for name in distinct}
    return len(stems) <= max(1, len(distinct) / _PER_STEM) or max(map(len, distinct)) == 1


def refuse_unnamed_ids(graphs: Graphs, config: DatasetConfig) -> None:
    """A column of a tensor has no name by which a model could leave it out."""
    layout, of_nodes = graphs.layout or Layout(), np.arange(len(graphs.sizes)).repeat(graphs.sizes)
    owners = {"nodes": of_nodes, "edges": of_nodes[(rows := graphs.rows)[rows < graphs.columns]]}
    for part, features in graphs.features_by_owner().items():
        if getattr(layout, part) or part in config.keep:
            continue
        for kind, columns in ("labels", features.labels), ("attributes", features.values):
            for place, column in enumerate(columns.T):
                name = f"Column {place} of the {part}' {kind}"
                options = f"Remove it, or add 'dataset.keep=[{part}]'."
                if is_id(column.astype(float), owners[part], name, options):
                    raise UserError(
                        f"{name} is a running number, which can give the class away. {options}"
                    )
