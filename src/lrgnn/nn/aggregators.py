"""Message passing. Each maps [nodes, hidden] and a batch to [nodes, hidden]."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import scatter

from lrgnn.data.batching import Batch
from lrgnn.data.features.encoding import Encoding
from lrgnn.nn.functional import encoded_linear, propagate
from lrgnn.options.settings import GAT_HEADS


class EdgeEmbedding(nn.Module):
    """Gives the batch with its edge features, if it has any, at the hidden size."""

    def __init__(self, edges: Encoding | None, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(edges.width, hidden, bias=False) if edges else None

    def forward(self, batch: Batch) -> Batch:
        if self.linear is None or batch.edge_x is None:
            return batch
        return replace(
            batch,
            edge_x=encoded_linear(self.linear, batch.edge_x, batch.edge_codes) * ~_loops(batch),
        )


def gather(x: Tensor, batch: Batch, weights: Tensor | None = None) -> Tensor:
    """(A + I) x. With edge features a neighbour sends ReLU(x + e), as in GINE."""
    if batch.edge_x is None:
        return propagate(x, batch, weights)
    sources, targets = batch.edge_index
    floor = torch.where(_loops(batch), -torch.inf, 0.0).to(x.dtype)
    messages = (x.index_select(0, sources) + batch.edge_x).clamp(min=floor)
    if weights is not None:
        messages = messages * weights.unsqueeze(1)
    return torch.zeros_like(x).index_add_(0, targets, messages.to(x.dtype))


def _loops(batch: Batch) -> Tensor:
    return torch.eq(*batch.edge_index).unsqueeze(1)


class Aggregator(nn.Module):
    """Built from the hidden size, and called with the node states and the batch."""


class Gcn(Aggregator):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, hidden)
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(gather(x, batch, batch.gcn_weights))


class Gin(Aggregator):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, hidden)
        )

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.mlp(gather(x, batch))


class Sage(Aggregator):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.neighbours = nn.Linear(hidden, hidden)
        self.root = nn.Linear(hidden, hidden, bias=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        mean = (gather(x, batch) - x) / (batch.degrees - 1).clamp(min=1).unsqueeze(1)
        return functional.normalize(torch.addmm(self.neighbours(mean), x, self.root.weight.t()))


class Gat(Aggregator):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        # The batch has its self-loops already.
        self.conv = GATConv(hidden, hidden // GAT_HEADS, GAT_HEADS, add_self_loops=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if batch.edge_x is None:
            return self.conv(x, batch.edge_index)
        out, (_, attention) = self.conv(x, batch.edge_index, return_attention_weights=True)
        heard = attention.unsqueeze(2) * batch.edge_x.unflatten(1, (GAT_HEADS, -1))
        return out + scatter(heard.flatten(1), batch.edge_index[1], dim_size=len(x))
