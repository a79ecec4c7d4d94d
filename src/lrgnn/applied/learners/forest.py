"""Decision trees as tensors, so that a saved model needs no pickle and no tree library."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lrgnn.applied.learners.tree_arrays import Tree
from lrgnn.nn.sized import SizedByData


class Forest(SizedByData):
    """From [rows, features] to the sum of each output's trees, [rows, outputs]."""

    roots: Tensor
    outputs: Tensor  # [trees]: the first output that each adds to
    features: Tensor  # [nodes]; -1 in a leaf
    thresholds: Tensor  # A row at or below goes to the next node, as trees are stored depth first.
    rights: Tensor  # in a leaf, its row of `values`
    values: Tensor  # [leaves, outputs of one tree]

    @classmethod
    def of(cls, groups: Sequence[Sequence[Tree]]) -> Self:
        """Each group of trees has outputs of its own."""
        trees = [tree for group in groups for tree in group]
        roots = np.cumsum([0] + [len(tree.features) for tree in trees])[:-1]
        features, exact, values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("features", "thresholds", "values")
        )
        rights = np.concatenate(
            [tree.rights + root for tree, root in zip(trees, roots, strict=True)]
        )
        leaves = features < 0
        rights[leaves] = np.arange(leaves.sum())
        rounded = exact.astype(np.float32)  # Downwards, so that every float32 keeps its side.
        arrays = {
            "roots": roots,
            "outputs": np.arange(len(groups)).repeat(list(map(len, groups))) * values.shape[1],
            "features": features.clip(-1).astype(np.int32),
            "thresholds": np.where(
                rounded > exact, np.nextafter(rounded, np.float32("-inf")), rounded
            ),
            "rights": rights.astype(np.int32),
            "values": values[leaves].astype(np.float32),
        }
        return cls(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """Models without a digest can be damaged, and `forward` would walk in a circle for ever."""
        super()._load_from_state_dict(state_dict, prefix)
        inner = (self.features >= 0).nonzero().flatten()
        if ((self.rights[inner] <= inner) | (self.rights[inner] >= len(self.features))).any():
            raise ValueError("a tree's branches lead nowhere.")

    def forward(self, x: Tensor) -> Tensor:
        rows, trees, width = len(x), len(self.roots), self.values.shape[1]
        nodes, walking = self.roots.repeat(rows), torch.arange(rows * trees)
        while len(walking := walking[self.features[nodes[walking]] >= 0]):
            at = nodes[walking]
            lower = x[walking // trees, self.features[at].long()] <= self.thresholds[at]
            nodes[walking] = torch.where(lower, at + 1, self.rights[at])
        predicted = self.values[self.rights[nodes]].view(rows, trees, width)
        total = predicted.new_zeros(rows, int(self.outputs.max()) // width + 1, width)
        return total.index_add_(1, self.outputs // width, predicted).flatten(1)
