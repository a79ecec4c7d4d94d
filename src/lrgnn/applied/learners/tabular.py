"""What the learners share that see each graph as one row of numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.applied.learners.whole_graphs import Counts
from lrgnn.core.task import Classification, Regression, Task
from lrgnn.data.batching import Batch, GraphStore
from lrgnn.data.graphs import Indices, Schema
from lrgnn.train.learner import Learner

_AT_ONCE = 512


class RowNetwork(nn.Module):
    """It reads the blocks of its schema's featurizers."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.task = schema.task
        self.counted = [each.name for each in schema.featurizers if isinstance(each, Counts)]
        self.measured = [each.name for each in schema.featurizers if each.name not in self.counted]

    def forward(self, batch: Batch) -> Tensor:
        return self.of_rows(batch.blocks)

    def of_rows(self, blocks: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    def joined(self, blocks: dict[str, Tensor], names: Sequence[str] = ()) -> Tensor:
        return torch.cat(
            [blocks[name].float() for name in names or self.counted + self.measured], 1
        )


class RowLearner(Learner):
    @torch.no_grad()
    def logits(self, network: nn.Module, store: GraphStore, indices: Indices) -> Tensor:
        assert isinstance(network, RowNetwork)
        return torch.cat([network.of_rows(blocks) for blocks in in_parts(store, indices)])


def in_parts(store: GraphStore, indices: Indices) -> Iterator[dict[str, Tensor]]:
    return (store.graph_blocks(indices[n : n + _AT_ONCE]) for n in range(0, len(indices), _AT_ONCE))


def target_columns(store: GraphStore, indices: Indices) -> np.ndarray:
    """One for each thing to learn, with NaN where missing. Of two classes, only the second."""
    task = store.graphs.schema.task
    return task.encoded(store.targets(indices)).double().numpy()[:, int(_is_binary(task)) :]


def drawn(columns: np.ndarray, most: int, seed: int, task: Task) -> np.ndarray:
    """At most so many of the rows. Rare classes come first, but for at most a third of them."""
    order = np.random.default_rng(seed).permutation(len(columns))
    if not isinstance(task, Regression):
        shares = np.nan_to_num(columns).mean(axis=0)
        is_rare = (columns[order] == (shares < 0.5)) & (np.minimum(shares, 1 - shares) < 0.2)
        rare = order[is_rare.any(axis=1)][: most // 3]
        order = np.r_[rare, order[~np.isin(order, rare)]]
    return np.sort(order[:most])


def by_missing_values(columns: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to learn from and their targets: all columns at once, unless some are missing."""
    parts = np.hsplit(columns, columns.shape[1]) if np.isnan(columns).any() else [columns]
    return [(rows := np.flatnonzero(~np.isnan(part[:, 0])), part[rows]) for part in parts]


def as_logits(task: Task, columns: Tensor, are_shares: bool = False) -> Tensor:
    if are_shares and not isinstance(task, Regression):
        columns = (0.005 + 0.99 * columns).logit()
    return functional.pad(columns, (1, 0)) if _is_binary(task) else columns


def _is_binary(task: Task) -> bool:
    return isinstance(task, Classification) and task.outputs == 2
