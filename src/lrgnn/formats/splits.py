"""How groups were shared among folds before format 5. A run that began then keeps its folds."""

import numpy as np


def parts_by_one_class(
    groups: np.ndarray, classes: np.ndarray, order: np.ndarray, count: int
) -> np.ndarray:
    """A group counted for its rarest class alone, and went to the part with least of that."""
    sizes = np.bincount(groups)
    strata, parts = np.zeros_like(sizes), np.empty_like(sizes)
    np.maximum.at(strata, groups, (-np.bincount(classes)).argsort().argsort()[classes])
    filled = np.zeros((strata.max() + 1, count))
    for group in order:
        parts[group] = np.lexsort((filled.sum(axis=0), filled[strata[group]]))[0]
        filled[strata[group], parts[group]] += sizes[group]
    return parts
