"""Weisfeiler-Lehman colours, counted as in the optimal-assignment kernel (Kriege et al., 2016).

A node's mark is (its colour, k) if it is the k-th of that colour in its graph. Two graphs with a
and b nodes of a colour then share min(a, b) marks. Which node has which k depends on their order,
so only a graph's set of marks means anything.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

MAX_MARKS = 200_000  # Each is a row of weights, which every step of the optimiser visits.


def mark_nodes(codes: Tensor, edge_index: Tensor, graph_of_node: Tensor, iterations: int) -> Tensor:
    """[nodes, iterations + 1] hashes, the same for a graph whatever others come with it."""
    colours = torch.zeros_like(graph_of_node)
    for column in codes.t():
        colours = _mix(colours + column)
    (sources, targets), marks = edge_index, []
    for _ in range(iterations + 1):
        keys, order = (colours + graph_of_node).sort()
        ranks = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
        marks.append(colours + torch.empty_like(ranks).scatter_(0, order, ranks))
        # A sum of hashes stands for the multiset of the neighbours' colours.
        colours = _mix(colours.index_add(0, targets, _mix(colours)[sources]))
    return torch.stack(marks, dim=1)


def _mix(numbers: Tensor) -> Tensor:
    for odd in 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D:
        numbers = (numbers + 1) * odd
        numbers = numbers ^ ((numbers >> 32) & 0xFFFFFFFF)
    return numbers


def look_up(known: Tensor, marks: Tensor) -> Tensor:
    """Each mark's place in `known`, which ascends. Unknown ones come after the last."""
    places = torch.searchsorted(known, marks.contiguous())
    found = torch.cat([known, known.new_zeros(1)])[places] == marks
    return places.where(found, len(known))


@dataclass(frozen=True)
class Palette:
    """The marks that a network knows."""

    iterations: int
    marks: tuple[int, ...]  # ascending
    flags: tuple[int, ...] = ()  # the attributes that were only ever 0 or 1

    @classmethod
    def fit(cls, marks: Tensor, flags: tuple[int, ...] = ()) -> Self:
        """The commonest. A mark that one graph alone has could only serve to memorise it."""
        distinct, graphs = marks.unique(return_counts=True)
        commonest = graphs.argsort(descending=True, stable=True)[:MAX_MARKS]
        kept = commonest[graphs[commonest] > 1].sort().values
        return cls(marks.shape[1] - 1, tuple(distinct[kept].tolist()), flags)

    def codes(self, marks: Tensor) -> Tensor:
        return look_up(torch.tensor(self.marks, dtype=torch.int64), marks)
