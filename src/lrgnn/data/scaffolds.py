"""Whether a split that the user gave keeps scaffolds apart."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lrgnn.core.parallel import map_items
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.readers.molecule_numbers import scaffold_of

_COMPARED, _PROBED = 1_000, 200


def grouped_as_split(graphs: Graphs, cores: int) -> Graphs:
    """It does if test molecules share a training scaffold far more seldom than training ones do."""
    if graphs.groups is not None or not graphs.smiles or not graphs.official_split:
        return graphs
    smiles, random = graphs.smiles, np.random.default_rng(0)

    def scaffolds(rows: Indices) -> list[str]:
        return list(map_items(scaffold_of, [smiles[row] for row in rows], cores))

    train, _, test = map(random.permutation, graphs.official_split)
    count = min(_PROBED, len(train) // 2)
    known = set(scaffolds(train[count:][:_COMPARED]))
    own, tested = (np.isin(scaffolds(rows[:count]), list(known)).mean() for rows in (train, test))
    if tested >= own / 8:
        return graphs
    return replace(
        graphs, groups=pd.factorize(np.array(scaffolds(np.arange(len(graphs))), object))[0]
    )
