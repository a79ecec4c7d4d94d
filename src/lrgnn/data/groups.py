"""Which examples belong together, so that no split parts them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrgnn.core.parallel import map_items
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.readers.molecule_numbers import scaffold_of
from lrgnn.plain import mix

_MAX_ROUNDS = 200
_COMPARED, _PROBED = 1_000, 200


def find_repeats(graphs: Graphs) -> Indices | None:
    """For each example, the number of its kind; None if all differ.

    Graphs count as the same if the Weisfeiler-Lehman test, with all their features, cannot tell
    them apart: nor then can message passing. So do salts of one parent molecule. Texts are the same
    if their tokens are.
    """
    if graphs.example == "node":
        return None
    if graphs.text:
        places = np.arange(graphs.nodes) - graphs.node_starts[:-1].repeat(graphs.sizes)
        hashes = _sums(_mixed(_mixed(graphs.text.tokens) + places), graphs.node_starts)
    else:
        hashes = _refined(graphs)
    kinds = pd.factorize(hashes)[0]
    if graphs.parents is not None:  # Two examples are joined by their graph or by their parent.
        links = np.ones(len(kinds)), (kinds, graphs.parents + len(kinds))
        joined = connected_components(coo_array(links, shape=(2 * len(kinds),) * 2))[1]
        kinds = pd.factorize(joined[kinds])[0]
    return kinds if kinds.max() + 1 < len(kinds) else None


def _refined(graphs: Graphs) -> np.ndarray:
    """Only graphs that still look like another take part in the next round."""
    colours, hashes = _hashed(graphs.node_features), np.zeros(len(graphs), np.int64)
    columns, sizes, degrees = graphs.columns, graphs.sizes, np.diff(graphs.row_starts)
    bonds = _hashed(graphs.entry_features or Features.of(len(columns)))
    if graphs.entry_weights is not None:
        bonds = _mixed(bonds + graphs.entry_weights.view(np.int64))
    bonds[graphs.rows == columns] = 1
    alike, kinds = np.arange(len(graphs)), 0
    for _ in range(_MAX_ROUNDS):
        colours = _mixed(colours + _sums(_mixed(colours[columns] + bonds), _starts(degrees)))
        hashes[alike] = _sums(colours, _starts(sizes))
        kept = pd.Series(hashes[alike]).duplicated(keep=False).to_numpy()
        nodes = kept.repeat(sizes)
        if not kept.any() or (kept.all() and kinds == len(pd.unique(colours))):
            break
        entries = nodes.repeat(degrees)
        columns, bonds = (nodes.cumsum() - 1)[columns[entries]], bonds[entries]
        alike, sizes, degrees, colours = alike[kept], sizes[kept], degrees[nodes], colours[nodes]
        kinds = len(pd.unique(colours))
    return hashes


def _hashed(features: Features) -> np.ndarray:
    hashes = np.zeros(len(features.labels), np.int64)
    for column in features.labels.T:
        hashes = _mixed(hashes + column)
    for column in features.values.T:
        hashes = _mixed(hashes + (column.astype(np.float64) + 0.0).view(np.int64))
    return hashes


def _mixed(numbers: np.ndarray) -> np.ndarray:
    return mix(torch.from_numpy(numbers.astype(np.int64, copy=False))).numpy()


def _starts(lengths: Indices) -> Indices:
    return np.concatenate([[0], lengths.cumsum()])


def _sums(numbers: np.ndarray, starts: Indices) -> np.ndarray:
    return np.add.reduceat(numbers, starts[:-1])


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
