"""Weisfeiler-Lehman colours, counted as in the optimal-assignment kernel (Kriege et al., 2016).

A node's counted colour is (its colour, k) if it is the k-th of that colour in its graph. Two graphs
with a and b nodes of a colour then share min(a, b) of them. Which node has which k depends on their
order, so only a graph's whole set means anything.
"""

from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.hashing import mix

MAX_KNOWN = 200_000  # Each is a row of weights, which every step of the optimiser visits.


def counted_colours(
    codes: Tensor, edge_index: Tensor, graph_of_node: Tensor, iterations: int, counted: bool = True
) -> Tensor:
    """[nodes, iterations + 1] hashes, the same for a graph whatever others come with it.

    Saved models hold them, so they never change. The export has a copy, since it stands alone.
    """
    colours = torch.zeros_like(graph_of_node)
    for column in codes.t():
        colours = mix(colours + column)
    (sources, targets), rounds = edge_index, []
    for _ in range(iterations + 1):
        keys, order = (colours + graph_of_node).sort()
        ranks = torch.arange(keys.shape[0], device=keys.device) - torch.searchsorted(keys, keys)
        rounds.append(colours + counted * torch.empty_like(ranks).scatter_(0, order, ranks))
        # A sum of hashes stands for the multiset of the neighbours' colours.
        colours = mix(colours.index_add(0, targets, mix(colours)[sources]))
    return torch.stack(rounds, dim=1)


def look_up(known: Tensor, counted: Tensor) -> Tensor:
    """Each one's place in `known`, which ascends. Unknown ones come after the last."""
    places = torch.searchsorted(known, counted.contiguous())
    found = torch.cat([known, known.new_zeros(1)])[places] == counted
    return places.where(found, known.shape[0])


def node_colours(
    graphs: Graphs, iterations: int, flags: tuple[int, ...], counted: bool = True
) -> Tensor:
    nodes = graphs.schema.nodes
    inputs = graphs.node_inputs(nodes.degrees)
    codes = torch.from_numpy(np.hstack([nodes.codes(inputs), inputs.values[:, flags] == 1]))
    edge_index = torch.from_numpy(np.stack([graphs.columns, graphs.rows]))
    owners = torch.repeat_interleave(torch.from_numpy(graphs.sizes))
    return counted_colours(codes, edge_index, owners, iterations, counted)


def flag_columns(values: np.ndarray) -> tuple[int, ...]:
    """Those that are only ever 0 or 1. PyG's datasets give their labels so, as attributes."""
    return tuple(np.flatnonzero(((values == 0) | (values == 1)).all(axis=0)).tolist())


class WlFeatures(Featurizer):
    """Each node's counted colour in each iteration, as its place among the known ones."""

    gives = "codes"
    name: Literal["colours"] = "colours"
    iterations: int
    known: tuple[int, ...] = ()  # ascending
    flags: tuple[int, ...] = ()  # the attributes that count as labels

    @property
    def width(self) -> int:
        return len(self.known)

    def fitted(self, graphs: Graphs, training: Indices) -> Self:
        """The commonest. A colour that one graph alone has could only serve to memorise it."""
        seen = graphs.nodes_seen_with(training)
        flags = flag_columns(graphs.node_inputs(graphs.schema.nodes.degrees).values[seen])
        flagged = self.model_copy(update={"flags": flags})
        distinct, holders = flagged.compute(graphs)[torch.from_numpy(seen)].unique(
            return_counts=True
        )
        commonest = holders.argsort(descending=True, stable=True)[:MAX_KNOWN]
        kept = commonest[holders[commonest] > 1].sort().values
        return flagged.model_copy(update={"known": tuple(distinct[kept].tolist())})

    def compute(self, graphs: Graphs) -> Tensor:
        key = self.iterations, self.flags, graphs.schema.nodes.vocabularies
        return self.once(graphs, key, lambda: node_colours(graphs, self.iterations, self.flags))

    def block(self, graphs: Graphs) -> Tensor:
        return look_up(torch.tensor(self.known, dtype=torch.int64), self.compute(graphs))
