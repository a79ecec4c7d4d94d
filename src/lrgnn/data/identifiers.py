"""Ids and running numbers. Files are often saved class after class, so these can give it away."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_FEWEST_ROWS, _FEWEST_GRAPHS = 40, 10  # to judge by
_NEARLY_ALL = 0.9
_PER_STEM = 5  # names for each stem, from which they count as numbered


def are_ids(values: np.ndarray, owners: np.ndarray, name: str = "") -> bool:
    """Whether these numbers tell their graphs apart, or count all rows. NaN is missing."""
    values, owners = values[known := np.isfinite(values)], owners[known]
    if len(values) < _FEWEST_ROWS or np.ptp(values) < _FEWEST_GRAPHS - 1 or (values % 1).any():
        return False
    spans = pd.Series(values).groupby(owners).agg(["min", "max"]).sort_values("min").to_numpy()
    if len(spans) >= _FEWEST_GRAPHS and np.mean(spans[1:, 0] > spans[:-1, 1]) > _NEARLY_ALL:
        return True
    # Amounts may all differ too, but they leave gaps.
    is_numbering = np.ptp(values) < 2 * len(values) or re.search(r"(\b|_)s?u?id$", name, re.I)
    return bool(is_numbering) and len(np.unique(values)) > _NEARLY_ALL * len(values)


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
