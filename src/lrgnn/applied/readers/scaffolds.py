"""Whether a given split of molecules keeps scaffolds apart, so that the inner folds must too."""

import numpy as np

from lrgnn.applied.readers.molecule_numbers import scaffold_of
from lrgnn.core.parallel import map_items
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.groups import hashed

_COMPARED, _PROBED = 1_000, 200  # molecules


def scaffold_keys(graphs: Graphs, cores: int) -> dict[str, Indices]:
    if "scaffold" in graphs.keys or not _keeps_scaffolds_apart(graphs, cores):
        return {}
    scaffolds = hashed(map_items(scaffold_of, graphs.smiles or (), cores))
    if (
        graphs.rules.copies_together
    ):  # The few that the given test set does share are its author's choice.
        scaffolds += np.isin(np.arange(len(graphs)), (graphs.official_split or ())[2:])
    return {"scaffold": scaffolds}


def _keeps_scaffolds_apart(graphs: Graphs, cores: int) -> bool:
    """It does if test molecules share a training scaffold far more seldom than training ones do."""
    if not (smiles := graphs.smiles) or not graphs.official_split:
        return False

    def scaffolds(rows: Indices) -> list[str]:
        return list(map_items(scaffold_of, [smiles[row] for row in rows], cores))

    train, _, test = map(np.random.default_rng(0).permutation, graphs.official_split)
    if not (count := min(_PROBED, len(train) // 2)) or not len(test):
        return False
    known = list(set(scaffolds(train[count:][:_COMPARED])))
    own, tested = (np.isin(scaffolds(rows[:count]), known).mean() for rows in (train, test))
    return bool(tested < own / 8)
