"""What format 4 guessed about data. A run that it began must see its data in the same way."""

import re
from typing import Any

import numpy as np
import pandas as pd

_FEWEST_ROWS, _FEWEST_GRAPHS, _NEARLY_ALL = 40, 10, 0.9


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


def guessed_task(kind: Any, targets: list[np.ndarray], is_float: bool, of_nodes: bool) -> Any:
    """Of PyG's `y`. Among the classes of nodes, -1 becomes NaN in place."""
    if kind == "auto" and len(targets) == 1 and not is_float:
        kind = "classification"
    first = targets[0]
    levels = np.unique(first[np.isfinite(first)])
    are_classes = len(targets) == 1 and kind != "regression" and not (levels % 1).any()
    if of_nodes and are_classes and set(levels[:3]) >= {-1, 0, 1}:
        first[first == -1] = np.nan
    return kind
