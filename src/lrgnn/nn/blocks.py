"""What surrounds an aggregation. A block maps node and edge states to new ones."""

from dataclasses import replace
from typing import NamedTuple

from torch import Tensor, nn

from lrgnn.data.batching import Batch
from lrgnn.nn.choice import Choice, Mixture
from lrgnn.nn.functional import dropout
from lrgnn.nn.merges import MergeInputs
from lrgnn.nn.norm import BatchNorm


class States(NamedTuple):
    nodes: Tensor  # [nodes, hidden]
    edges: Tensor | None  # [entries, hidden]


class Block(nn.Module):
    """One node of a cell: a merge of its inputs, and then whatever `update` does."""

    def __init__(self, merge: Choice) -> None:
        super().__init__()
        self.merge = merge

    def forward(
        self, inputs: MergeInputs, edges: Tensor | None, batch: Batch, mixture: Mixture
    ) -> States:
        """The paper's Equations 3 and 4."""
        merged = self.merge(mixture, inputs, len(batch.x))
        return self.update(
            merged, batch if edges is batch.edge_x else replace(batch, edge_x=edges), mixture
        )

    def update(self, x: Tensor, batch: Batch, mixture: Mixture) -> States:
        raise NotImplementedError


class PaperBlock(Block):
    """An aggregation, ReLU, batch norm and dropout. Edge states pass unchanged."""

    def __init__(self, merge: Choice, aggregator: Choice, hidden: int, rate: float) -> None:
        super().__init__(merge)
        self.aggregator, self.norm, self.dropout = aggregator, BatchNorm(hidden), rate

    def update(self, x: Tensor, batch: Batch, mixture: Mixture) -> States:
        aggregated = self.aggregator(mixture, x, batch).relu_()
        return States(dropout(self.norm(aggregated), self.dropout, self.training), batch.edge_x)


class PostprocessingBlock(Block):
    def __init__(self, merge: Choice, hidden: int) -> None:
        super().__init__(merge)
        self.postprocess = two_layers(hidden, hidden)

    def update(self, x: Tensor, batch: Batch, mixture: Mixture) -> States:
        return States(self.postprocess(x), batch.edge_x)


def two_layers(features: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(features, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
    )
