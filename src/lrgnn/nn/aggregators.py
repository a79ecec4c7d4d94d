"""Message passing. Each maps [nodes, hidden] and a batch to [nodes, hidden]."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv

from lrgnn.config import GAT_HEADS
from lrgnn.data.batching import Batch
from lrgnn.nn.functional import propagate


class Gcn(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, hidden)
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(propagate(x, batch, batch.gcn_weights))


class Gin(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, hidden)
        )

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.mlp(propagate(x, batch))


class Sage(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.neighbours = nn.Linear(hidden, hidden)
        self.root = nn.Linear(hidden, hidden, bias=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        mean = (propagate(x, batch) - x) / (batch.degrees - 1).clamp(min=1).unsqueeze(1)
        return functional.normalize(torch.addmm(self.neighbours(mean), x, self.root.weight.t()))


class Gat(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        # The batch has its self-loops already.
        self.conv = GATConv(hidden, hidden // GAT_HEADS, GAT_HEADS, add_self_loops=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.conv(x, batch.edge_index)


AGGREGATORS: dict[str, Callable[[int], nn.Module]] = {
    "gcn": Gcn,
    "gin": Gin,
    "sage": Sage,
    "gat": Gat,
}
