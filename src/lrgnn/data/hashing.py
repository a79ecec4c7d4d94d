"""Hashes of words and of Weisfeiler-Lehman colours. Saved models hold them, so they never change.

The export, which must stand alone, has its own copy.
"""

import hashlib

import torch
from torch import Tensor


def category(text: str) -> int:
    """The integer that stands for a category."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


def mix(numbers: Tensor) -> Tensor:
    """A hash of each."""
    for odd in 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D:
        numbers = (numbers + 1) * odd
        numbers = numbers ^ ((numbers >> 32) & 0xFFFFFFFF)
    return numbers


def counted_colours(
    codes: Tensor, edge_index: Tensor, graph_of_node: Tensor, iterations: int, counted: bool = True
) -> Tensor:
    """[nodes, iterations + 1] hashes, the same for a graph whatever others come with it."""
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
