"""How alike graphs are, by the counts of their substructures."""

from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lrgnn.nn.sized import SizedByData

_AT_ONCE = 128
_COMMON = 0.1  # For bits that this share of the rows have, a dense product is the quicker.


class Neighbours(SizedByData):
    """From counts to [rows, its own rows]: the sum of the minima over the sum of the maxima.

    That is Tanimoto's similarity, with a count of n as n bits.
    """

    starts: Tensor
    columns: Tensor
    counts: Tensor

    @classmethod
    def of(cls, counts: Tensor) -> Self:
        table = sparse.csr_array(counts.numpy())
        arrays = table.indptr.astype(np.int64), table.indices.astype(np.int16), table.data
        return cls(
            **dict(zip(("starts", "columns", "counts"), map(torch.from_numpy, arrays), strict=True))
        )

    @cached_property
    def _bits(self) -> tuple[Tensor, sparse.csr_array, np.ndarray, np.ndarray]:
        """Its rows' common and rare bits, then each bit's column and the count to exceed."""
        counts = self.counts.numpy().astype(int)
        ends = np.r_[0, counts.cumsum()]
        levels = np.arange(ends[-1]) - ends[:-1].repeat(counts)
        keys = self.columns.numpy().astype(int).repeat(counts) * 256 + levels
        bits, places, holders = np.unique(keys, return_inverse=True, return_counts=True)
        parts = np.ones(len(places), np.float32), places, ends[self.starts.numpy()]
        table = sparse.csr_array(parts, shape=(len(self.starts) - 1, len(bits)))
        is_common = holders > _COMMON * table.shape[0]
        bits = np.r_[bits[is_common], bits[~is_common]]
        common = torch.from_numpy(table[:, is_common].toarray())
        return common, table[:, ~is_common], bits // 256, (bits % 256).astype(np.uint8)

    def forward(self, counts: Tensor) -> Tensor:
        common, rare, columns, levels = self._bits
        totals = common.sum(dim=1) + torch.from_numpy(np.diff(rare.indptr))
        similarities, width = torch.empty(len(counts), len(common)), common.shape[1]
        for part, out in zip(counts.split(_AT_ONCE), similarities.split(_AT_ONCE), strict=True):
            above = np.ascontiguousarray(part.numpy().T)[columns] > levels[:, None]
            bits = above.astype(np.float32)
            shared = torch.from_numpy(rare @ bits[width:])
            shared = shared.addmm_(common, torch.from_numpy(bits[:width])).T
            either = part.sum(dim=1, keepdim=True) + totals - shared
            torch.div(shared, either.clamp(min=1), out=out)
        return similarities
