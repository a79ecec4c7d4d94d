"""Kernel ridge regression: on the similarity of counts, on the distance of descriptors, or on both.

Classes are learned as 0 and 1, so one solver serves every task.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits
from torch import Tensor

from lrgnn.applied.learners.neighbours import Neighbours
from lrgnn.applied.learners.tabular import (
    RowLearner,
    RowNetwork,
    as_logits,
    by_missing_values,
    drawn,
    in_parts,
    target_columns,
)
from lrgnn.core.task import Regression, squared_error
from lrgnn.data.graphs import Schema
from lrgnn.nn.sized import SizedByData
from lrgnn.train.learner import FitContext, Trained

_PENALTIES = 0.02, 0.1, 0.5
_JUDGES = 2_000  # validation examples that choose the penalty


class Duals(SizedByData):
    measures: Tensor  # [support, columns], in half precision
    sharpness: Tensor
    duals: Tensor  # [support, targets]
    means: Tensor


class RidgeNetwork(RowNetwork):
    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.neighbours, self.learned = Neighbours(), Duals()

    def measures(self, blocks: dict[str, Tensor]) -> Tensor:
        """Each block weighs the same, so that the user's few columns are not lost among many."""
        return torch.cat([blocks[name] / blocks[name].shape[1] ** 0.5 for name in self.measured], 1)

    def kernel(self, blocks: dict[str, Tensor]) -> Tensor:
        if not self.measured:
            return self.neighbours(blocks[self.counted[0]])
        distances = torch.cdist(self.measures(blocks).double(), self.learned.measures.double())
        near = distances.float().square_().mul_(-self.learned.sharpness).exp_()
        if not self.counted:
            return near
        alike = self.neighbours(blocks[self.counted[0]])
        return (alike + near).addcmul_(alike, near).div_(3)

    def of_rows(self, blocks: dict[str, Tensor]) -> Tensor:
        predicted = (
            self.kernel(blocks).double() @ self.learned.duals.double()
        ).float() + self.learned.means
        return as_logits(
            self.task, predicted if isinstance(self.task, Regression) else 4 * predicted - 2
        )


@dataclass(frozen=True, kw_only=True)
class KernelRidge(RowLearner):
    support: int = 4_000  # The cost grows with its cube. Each fold draws its own.

    def build(self, schema: Schema) -> RidgeNetwork:
        return RidgeNetwork(schema)

    @torch.no_grad()
    def fit(self, context: FitContext) -> Trained:
        store, fold, network = context.store, context.fold, self.build(context.store.graphs.schema)
        columns = target_columns(store, fold.train)
        kept = drawn(columns, self.support, context.seed, network.task)
        rows, learned = fold.train[kept], network.learned
        blocks = store.graph_blocks(rows)
        if network.counted:
            network.neighbours = Neighbours.of(blocks[network.counted[0]])
        if network.measured:
            learned.measures = network.measures(blocks).half()
            spread = learned.measures.float().var(dim=0).sum()
            learned.sharpness = 0.25 / spread.clamp(min=1e-6)
        kernel, filled = torch.empty(len(rows), len(rows)), 0
        for part in in_parts(store, rows):
            kernel[filled : (filled := filled + len(next(iter(part.values()))))] = network.kernel(
                part
            )
            context.pace(0.3 * filled / len(rows))
        judges = fold.validation[:_JUDGES]
        across = torch.cat([network.kernel(part) for part in in_parts(store, judges)])
        truth = torch.from_numpy(target_columns(store, judges)).float()
        learned.means = torch.from_numpy(columns[kept]).nanmean(dim=0).nan_to_num().float()
        tried, problems = [], by_missing_values(columns[kept] - learned.means.numpy())
        for step, penalty in enumerate(_PENALTIES):
            parts = []
            for number, (known, y) in enumerate(problems, start=1):
                parts.append(_solve(kernel, known, y, penalty))
                context.pace(0.4 + 0.6 * (step + number / len(problems)) / len(_PENALTIES) * 0.95)
            duals = torch.cat(parts, dim=1)
            tried.append((float(squared_error(across @ duals + learned.means, truth)), duals))
        learned.duals = min(tried, key=lambda each: each[0])[1]
        return Trained(network, self.logits(network, store, fold.validation))


def _solve(kernel: Tensor, rows: np.ndarray, targets: np.ndarray, penalty: float) -> Tensor:
    """The kernel is the largest thing in a run, so its factor overwrites the upper triangle.

    The lower triangle and the diagonal are kept, and each call starts from them.
    """
    own = kernel.numpy() if len(rows) == len(kernel) else kernel.numpy()[np.ix_(rows, rows)]
    diagonal = own.diagonal().copy()
    for row in range(len(own)):
        own[row, row + 1 :] = own[row + 1 :, row]
    np.fill_diagonal(own, diagonal + penalty)
    duals = kernel.new_zeros(len(kernel), targets.shape[1])
    with threadpool_limits(torch.get_num_threads(), "blas"):  # SciPy would take every core.
        factor, _ = lapack.spotrf(own.T, lower=True, clean=False, overwrite_a=True)
        if len(rows):  # A fold may have no label of a target.
            duals[rows] = torch.from_numpy(lapack.spotrs(factor, targets, lower=True)[0])
    np.fill_diagonal(own, diagonal)
    return duals
