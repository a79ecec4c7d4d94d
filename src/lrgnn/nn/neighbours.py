"""How alike graphs are, by the counts of their substructures."""

from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lrgnn.nn.sized import SizedByData

_AT_ONCE = 128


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
    def _bits(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """Its rows as bits, and each bit's column and the count that it must exceed."""
        counts = self.counts.numpy().astype(int)
        ends = np.r_[0, counts.cumsum()]
        levels = np.arange(ends[-1]) - ends[:-1].repeat(counts)
        keys = self.columns.numpy().astype(int).repeat(counts) * 256 + levels
        bits, places = np.unique(keys, return_inverse=True)
        parts = np.ones(len(places), np.float32), places, ends[self.starts.numpy()]
        table = sparse.csr_array(parts, shape=(len(self.starts) - 1, len(bits)))
        return table, bits // 256, (bits % 256).astype(np.uint8)

    def forward(self, counts: Tensor) -> Tensor:
        table, columns, levels = self._bits
        similarities, totals = torch.empty(len(counts), table.shape[0]), np.diff(table.indptr)
        for part, out in zip(counts.split(_AT_ONCE), similarities.split(_AT_ONCE), strict=True):
            bits = np.ascontiguousarray(part.numpy().T)[columns] > levels[:, None]
            shared = torch.from_numpy(table @ bits.astype(np.float32)).T
            either = part.sum(dim=1, keepdim=True) + torch.from_numpy(totals) - shared
            torch.div(shared, either.clamp(min=1), out=out)
        return similarities
