"""The Weisfeiler-Lehman optimal-assignment kernel (Kriege, Giscard and Wilson, 2016).

min(a, b) counts the k for which both graphs have a k-th node of a colour. So the kernel is a
plain product of features (colour, k), and a trained SVM is a weight for each of them.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from lrgnn.data.batching import Batch

MAX_GRAPHS = 12_000  # The matrix has graphs x graphs entries: 0.6 GB here, and it is copied.


def wl_colours(batch: Batch) -> Iterator[Tensor]:
    """Each node's colour at the start and after each iteration: a hash, the same in any batch."""
    colours = torch.zeros_like(batch.graph_of_node)
    for codes in batch.codes.t():
        colours = _mix(colours + codes)
    sources, targets = batch.edge_index
    while True:
        yield colours
        # A sum of hashes stands for the multiset of the neighbours' colours.
        colours = _mix(colours.index_add(0, targets, _mix(colours)[sources]))


def _mix(numbers: Tensor) -> Tensor:
    for odd in 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D:
        numbers = (numbers + 1) * odd
        numbers = numbers ^ ((numbers >> 32) & 0xFFFFFFFF)
    return numbers


def _features(batch: Batch, iterations: int) -> Iterator[Tensor]:
    """For each iteration from 0, each node's (colour, k) as one hash."""
    for colours in islice(wl_colours(batch), iterations + 1):
        keys, order = (colours + batch.graph_of_node).sort()
        ranks = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
        yield colours + torch.empty_like(ranks).scatter_(0, order, ranks)


def assignment_kernels(batch: Batch, iterations: int) -> Iterator[np.ndarray]:
    """The cosine-normalised histogram intersection of all colours up to each iteration from 0."""
    scale = (batch.sizes.numpy() ** -0.5).astype(np.float32)
    total = np.zeros((len(batch), len(batch)), np.float32)
    for rounds, features in enumerate(_features(batch, iterations), start=1):
        places = batch.graph_of_node.numpy(), features.unique(return_inverse=True)[1].numpy()
        has = sparse.csr_array((np.ones(len(features), np.float32), places))
        total += (has @ has.T).toarray()
        yield total * np.outer(scale / rounds, scale)


class KernelMachine(nn.Module):
    """A trained SVM in the shape of a network. Its logits are margins, and not calibrated."""

    iterations: Tensor
    features: Tensor  # ascending
    weights: Tensor  # [features, classes]
    biases: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in "iterations", "features", "weights", "biases":
            self.register_buffer(name, torch.empty(0))

    def take(self, batch: Batch, iterations: int, duals: Tensor, biases: Tensor) -> Self:
        """`duals` is [graphs, classes]: what the SVM multiplies each graph's kernel by."""
        shares = (duals / (batch.sizes.sqrt() * (iterations + 1)).unsqueeze(1))[batch.graph_of_node]
        used = shares.any(dim=1)
        features = torch.cat([each[used] for each in _features(batch, iterations)])
        self.features, places = features.unique(return_inverse=True)
        self.weights = shares.new_zeros(len(self.features), len(biases))
        self.weights.index_add_(0, places, shares[used].repeat(iterations + 1, 1))
        self.iterations, self.biases = torch.tensor(iterations), biases
        return self

    def forward(self, batch: Batch) -> Tensor:
        total = self.weights.new_zeros(len(batch), len(self.biases))
        for features in _features(batch, int(self.iterations)):
            places = torch.searchsorted(self.features, features).clamp(max=len(self.features) - 1)
            known = (self.features[places] == features).unsqueeze(1)
            total.index_add_(0, batch.graph_of_node, self.weights[places] * known)
        return total / batch.sizes.sqrt().unsqueeze(1) + self.biases

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], *_: Any, **__: Any) -> None:
        for name in self._buffers:  # Their sizes come from the data.
            setattr(self, name, state_dict[name])
