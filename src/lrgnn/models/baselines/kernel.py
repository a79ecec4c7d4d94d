"""The Weisfeiler-Lehman optimal-assignment kernel (Kriege, Giscard and Wilson, 2016).

It counts the marks that two graphs share, so a trained SVM is a weight for each mark.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.data.batching import Batch
from lrgnn.data.colours import look_up, mark_nodes

MAX_GRAPHS = 12_000  # The matrix has graphs x graphs entries: 0.6 GB here, and it is copied.


def _features(batch: Batch, iterations: int) -> Tensor:
    """[iterations + 1, nodes]"""
    return mark_nodes(batch.codes, batch.edge_index, batch.graph_of_node, iterations).t()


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
        features = _features(batch, iterations)[:, used].flatten()
        self.features, places = features.unique(return_inverse=True)
        self.weights = shares.new_zeros(len(self.features), len(biases))
        self.weights.index_add_(0, places, shares[used].repeat(iterations + 1, 1))
        self.iterations, self.biases = torch.tensor(iterations), biases
        return self

    def forward(self, batch: Batch) -> Tensor:
        total = self.weights.new_zeros(len(batch), len(self.biases))
        weights = functional.pad(self.weights, (0, 0, 0, 1))  # zeros for an unknown mark
        for places in look_up(self.features, _features(batch, int(self.iterations))):
            total.index_add_(0, batch.graph_of_node, weights[places])
        return total / batch.sizes.sqrt().unsqueeze(1) + self.biases

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], *_: Any, **__: Any) -> None:
        for name in self._buffers:  # Their sizes come from the data.
            setattr(self, name, state_dict[name])
