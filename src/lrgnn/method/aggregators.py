"""Message passing. Each maps [nodes, hidden] and a batch to [nodes, hidden]."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import scatter

from lrgnn.config.settings import GAT_HEADS
from lrgnn.data.batching import Batch
from lrgnn.data.features.encoding import Encoding
from lrgnn.nn.functional import encoded_linear, propagate, propagate_along, propagate_max


class EdgeEmbedding(nn.Module):
    """Maps any edge features from [entries, features] to [entries, hidden]."""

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
    return propagate_along(x, batch.edge_x, batch, weights)


def _loops(batch: Batch) -> Tensor:
    return torch.eq(*batch.edge_index).unsqueeze(1)


class Aggregator(nn.Module):
    """AGG in Equation 4 of Wei et al. (2023): one round of message passing.

    A subclass is built as `cls(hidden)`, with the width of the node states. Its `forward(x, batch)`
    maps x [nodes, hidden] to [nodes, hidden]. Below, A is the adjacency and N(i) has the
    neighbours of node i. With edge features e, a neighbour j sends ReLU(x_j + e_ji).
    """

    def with_identity(self, x: Tensor, kept: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """In a modern block: its output, and what the identity path makes of `kept`."""
        return self(x, batch), kept


class Gcn(Aggregator):
    """GCN (Kipf and Welling, 2017): x' = D^-1/2 (A + I) D^-1/2 x W + b."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, hidden)
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(gather(x, batch, batch.gcn_weights))


class Gin(Aggregator):
    """GIN (Xu et al., 2019) with eps = 0: x'_i = MLP(x_i + the sum of x_j over N(i))."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, hidden)
        )

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.mlp(gather(x, batch))


class Gine(Gin):
    """GINE (Hu et al., 2020): x'_i = MLP((1 + eps) x_i + the sum of ReLU(x_j + e_ji) over N(i))."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.eps = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if batch.edge_x is not None:
            return self.mlp(gather(x, batch).addcmul(x, self.eps.to(x.dtype)))
        sent = x.relu()
        return self.mlp((propagate(sent, batch) - sent).addcmul(x, 1 + self.eps.to(x.dtype)))


class GatedGcn(Aggregator):
    """GatedGCN (Bresson and Laurent, 2017): x'_i = U x_i + the gated mean of V x_j over N(i).

    The gates are sigmoid(A x_i + B x_j + e_ji). The edges have no state of their own.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.own, self.hearing = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.sending = nn.Linear(hidden, 2 * hidden)  # its side of the gate, and its message

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        sources, targets = batch.edge_index
        sides, messages = self.sending(x).index_select(0, sources).chunk(2, dim=1)
        gates = self.hearing(x).index_select(0, targets) + sides
        gates = (gates if batch.edge_x is None else gates + batch.edge_x).sigmoid() * ~_loops(batch)
        received, total = (
            scatter(each, targets, dim_size=len(x)) for each in (gates * messages, gates)
        )
        return self.own(x) + received / (total + 1e-6)


class MaxPool(Aggregator):
    """x'_i = W max(x_j + e_ji) + b, over N(i) and i itself, for each channel.

    Sums and means weaken a signal at every hop, and the maximum does not. In a modern block the
    residual path takes the maximum too.
    """

    def __init__(self, hidden: int, with_edge_features: bool = True) -> None:
        super().__init__()
        self.linear, self.with_edge_features = nn.Linear(hidden, hidden), with_edge_features

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        edges = batch.edge_x if self.with_edge_features else None
        return self.linear(propagate_max(x, batch, edges))

    def with_identity(self, x: Tensor, kept: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        edges = batch.edge_x if self.with_edge_features else None
        largest = propagate_max(x, batch, edges)
        return self.linear(largest), largest if kept is x else propagate_max(kept, batch, edges)


class Sage(Aggregator):
    """GraphSAGE (Hamilton et al., 2017): x'_i = normalise(U x_i + V mean(x_j over N(i)))."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.neighbours = nn.Linear(hidden, hidden)
        self.root = nn.Linear(hidden, hidden, bias=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        mean = (gather(x, batch) - x) / (batch.degrees - 1).clamp(min=1).unsqueeze(1)
        return functional.normalize(torch.addmm(self.neighbours(mean), x, self.root.weight.t()))


class Gat(Aggregator):
    """GAT (Velickovic et al., 2018) with four heads. Edge features are added to the messages."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        # The batch has its self-loops already.
        self.conv = GATConv(hidden, hidden // GAT_HEADS, GAT_HEADS, add_self_loops=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if batch.edge_x is None:
            return self.conv(x, batch.edge_index)
        out, (_, attention) = self.conv(x, batch.edge_index, return_attention_weights=True)
        received = attention.unsqueeze(2) * batch.edge_x.unflatten(1, (GAT_HEADS, -1))
        return out + scatter(received.flatten(1), batch.edge_index[1], dim_size=len(x))
