"""Message passing. Each maps [nodes, hidden] and a batch to [nodes, hidden]."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import scatter

from lrgnn.data.batching import Batch
from lrgnn.data.features.encoding import Encoding
from lrgnn.nn.functional import encoded_linear, propagate, propagate_along, propagate_max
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
    return propagate_along(x, batch.edge_x, batch, weights)


def _loops(batch: Batch) -> Tensor:
    return torch.eq(*batch.edge_index).unsqueeze(1)


class Aggregator(nn.Module):
    """Built from the hidden size, and called with the node states and the batch."""

    def with_identity(self, x: Tensor, kept: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """In a modern block: its output, and what the identity path makes of `kept`."""
        return self(x, batch), kept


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


class Gine(Gin):
    """Hu et al. (2020): messages pass a ReLU with or without edge features, and eps is learned."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.eps = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if batch.edge_x is not None:
            return self.mlp(gather(x, batch).addcmul(x, self.eps.to(x.dtype)))
        sent = x.relu()
        return self.mlp((propagate(sent, batch) - sent).addcmul(x, 1 + self.eps.to(x.dtype)))


class GatedGcn(Aggregator):
    """Bresson and Laurent (2017): a mean of the neighbours, with a gate for each channel."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.own, self.hearing = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.sending = nn.Linear(hidden, 2 * hidden)  # its side of the gate, and its message

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        sources, targets = batch.edge_index
        sides, messages = self.sending(x).index_select(0, sources).chunk(2, dim=1)
        gates = self.hearing(x).index_select(0, targets) + sides
        gates = (gates if batch.edge_x is None else gates + batch.edge_x).sigmoid() * ~_loops(batch)
        heard, total = (
            scatter(each, targets, dim_size=len(x)) for each in (gates * messages, gates)
        )
        return self.own(x) + heard / (total + 1e-6)


class MaxPool(Aggregator):
    """Each channel's maximum over a node and its neighbours, which its identity path takes too.

    Sums and means fade a signal at every hop. This one carries it whole, however far.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(propagate_max(x, batch))

    def with_identity(self, x: Tensor, kept: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        largest = propagate_max(x, batch)
        return self.linear(largest), largest if kept is x else propagate_max(kept, batch)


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
