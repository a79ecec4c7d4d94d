"""Which graphs are copies of each other. A hash proposes, and a test of isomorphism decides."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.hashing import category, mix

_MAX_ROUNDS = 200
_LARGE, _ROUNDS_IF_LARGE = 1_000, 3  # nodes. So large a graph seldom has the size of another.


def graph_hashes(graphs: Graphs, in_full: bool = False) -> Indices:
    """Copies have the same one, whatever other graphs come with them.

    A graph's colours are refined until they part no more of its nodes, unless it is large.
    """
    if graphs.text:
        places = np.arange(graphs.nodes) - graphs.node_starts[:-1].repeat(graphs.sizes)
        words = np.array(list(map(category, graphs.text.words)))[graphs.text.tokens]
        return _sums(_mixed(words + places), graphs.sizes)
    (colours, bonds), hashes = _first_colours(graphs), np.zeros(len(graphs), np.int64)
    columns, sizes, degrees = graphs.columns, graphs.sizes, np.diff(graphs.row_starts)
    active, kinds = np.arange(len(graphs)), np.zeros(len(graphs))
    for done in range(1, _MAX_ROUNDS + 1):
        colours = _mixed(colours + _sums(_mixed(colours[columns] + bonds), degrees))
        hashes[active] = _sums(colours, sizes)
        is_first = ~pd.Index(colours + active.repeat(sizes)).duplicated()
        kept = (found := _sums(is_first.astype(int), sizes)) > kinds
        if done >= _ROUNDS_IF_LARGE and not in_full:
            kept &= sizes <= _LARGE
        if not kept.any():
            break
        entries = (nodes := kept.repeat(sizes)).repeat(degrees)
        columns, bonds = (nodes.cumsum() - 1)[columns[entries]], bonds[entries]
        active, sizes, kinds = active[kept], sizes[kept], found[kept]
        degrees, colours = degrees[nodes], colours[nodes]
    return hashes


def first_copies(graphs: Graphs, hashes: Indices) -> Indices:
    """For each graph, the number of the first that is isomorphic to it, with its features."""
    entry_starts, firsts = graphs.row_starts[graphs.node_starts], np.arange(len(graphs))
    table = pd.DataFrame({"nodes": graphs.sizes, "entries": np.diff(entry_starts), "hash": hashes})
    if not (is_proposed := table.duplicated(keep=False)).any():
        return firsts
    colours, bonds = _first_colours(graphs)

    def coloured(number: int) -> _Coloured:
        start, end = graphs.node_starts[number : number + 2]
        entries = slice(*entry_starts[number : number + 2])
        degrees = np.diff(graphs.row_starts[start : end + 1])
        return _Coloured(
            colours[start:end], degrees, graphs.columns[entries] - start, bonds[entries]
        )

    for numbers in table[is_proposed].groupby(list(table)).groups.values():
        as_written: dict[bytes, int] = {}
        by_invariant: dict[int, dict[int, _Coloured]] = defaultdict(dict)
        for number in numbers:
            if (graph := coloured(number)).content not in as_written:
                rivals = by_invariant[int(graph.refined.sum())]
                first = next((n for n in rivals if graph.is_isomorphic(rivals[n])), number)
                rivals.setdefault(first, graph)
                as_written[graph.content] = first
            firsts[number] = as_written[graph.content]
    return firsts


@dataclass(frozen=True, eq=False)
class _Coloured:
    """One graph as its entries of A + I, with a hash for each node's and each entry's features."""

    colours: np.ndarray
    degrees: np.ndarray
    columns: np.ndarray
    bonds: np.ndarray

    @cached_property
    def content(self) -> bytes:
        return np.concatenate([self.colours, self.degrees, self.columns, self.bonds]).tobytes()

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self.colours)).repeat(self.degrees)

    @cached_property
    def refined(self) -> np.ndarray:
        """Colours that also know the distances to the others, which part most regular graphs."""
        colours, kinds = self.colours, 0
        if len(colours) <= _LARGE:
            adjacency = coo_array((np.ones(len(self.columns)), (self._rows, self.columns)))
            distances = shortest_path(adjacency.tocsr(), "D", unweighted=True)
            colours = _mixed(colours) + _mixed(distances.view(np.int64) + colours).sum(axis=1)
        while (found := len(np.unique(colours))) > kinds:
            heard = _sums(_mixed(colours[self.columns] + self.bonds), self.degrees)
            colours, kinds = _mixed(colours + heard), found
        return colours

    @cached_property
    def _sorted_form(self) -> bytes:
        """With the nodes in the order of their colours, which most copies then share."""
        order = self.refined.argsort(kind="stable")
        ranks = order.argsort()
        entries = np.stack([ranks[self._rows], ranks[self.columns], self.bonds])
        return self.colours[order].tobytes() + entries[:, np.lexsort(entries)].tobytes()

    def is_isomorphic(self, other: "_Coloured") -> bool:
        if self._sorted_form == other._sorted_form:
            return True
        return nx.vf2pp_is_isomorphic(self._networkx, other._networkx, node_label="colour")

    @cached_property
    def _networkx(self) -> nx.Graph:
        """VF2++ knows no labels of edges. Where they differ, each end of an edge becomes a node."""
        graph, ends = nx.Graph(), defaultdict(list)
        graph.add_nodes_from((n, {"colour": c}) for n, c in enumerate(self.refined.tolist()))
        for row, column, bond in np.stack([self._rows, self.columns, self.bonds], axis=1).tolist():
            if row != column:
                ends[row, column].append(bond)
        labels = {end: tuple(sorted(bonds)) for end, bonds in ends.items()}
        if len(set(labels.values())) <= 1:
            graph.add_edges_from(ends)
            return graph
        for (row, column), label in labels.items():
            graph.add_node((row, column), colour=label)
            graph.add_edges_from([(row, (row, column)), ((row, column), (column, row))])
        return graph


def _first_colours(graphs: Graphs) -> tuple[np.ndarray, np.ndarray]:
    """Of the nodes and of the entries."""
    bonds = _of_features(graphs.entry_features or Features.of(len(graphs.columns)))
    if graphs.entry_weights is not None:
        bonds = _mixed(bonds + graphs.entry_weights.view(np.int64))
    bonds[graphs.rows == graphs.columns] = 1
    return _of_features(graphs.node_inputs(False)), bonds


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
