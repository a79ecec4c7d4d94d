"""Baselines that coarsen the graph: each level is one GCN and one pooling operation."""

from torch import Tensor, nn
from torch_geometric.nn import DenseGCNConv, GCNConv, SAGPooling, dense_diff_pool
from torch_geometric.utils import scatter, to_dense_batch

from lrgnn.config.settings import TrainConfig
from lrgnn.data.batching import Batch
from lrgnn.method.aggregators import Gcn
from lrgnn.nn.functional import dropout, propagate

_FIRST_CLUSTERS, _SHRINK = 16, 4


class SagPool(nn.Module):
    """Each level keeps half the nodes. The levels' readouts are added."""

    def __init__(self, layers: int, training: TrainConfig) -> None:
        super().__init__()
        hidden, self.dropout = training.hidden, training.dropout
        self.convolutions = nn.ModuleList(GCNConv(hidden, hidden) for _ in range(layers))
        self.pools = nn.ModuleList(SAGPooling(hidden, 0.5, GNN=GCNConv) for _ in range(layers))
        self.reduce = training.pooling.removeprefix("g")

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        edges, owners = batch.edge_index, batch.graph_of_node
        graphs = x.new_zeros(len(batch), x.shape[1])
        for convolution, pool in zip(self.convolutions, self.pools, strict=True):
            x = dropout(convolution(x, edges).relu(), self.dropout, self.training)
            x, edges, _, owners, _, _ = pool(x, edges, batch=owners)
            graphs = graphs + scatter(x, owners, dim_size=len(batch), reduce=self.reduce)
        return graphs


class DiffPool(nn.Module):
    """16 clusters, then a quarter as many at each level. It has no auxiliary losses."""

    def __init__(self, layers: int, training: TrainConfig) -> None:
        super().__init__()
        hidden, self.dropout = training.hidden, training.dropout
        self.first_embed, self.first_assign = Gcn(hidden), GCNConv(hidden, _FIRST_CLUSTERS)
        clusters = [max(1, _FIRST_CLUSTERS // _SHRINK**level) for level in range(1, layers)]
        self.embeds = nn.ModuleList(DenseGCNConv(hidden, hidden) for _ in clusters)
        self.assigns = nn.ModuleList(DenseGCNConv(hidden, count) for count in clusters)
        self.pooling = training.pooling

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        embedded = dropout(self.first_embed(x, batch).relu(), self.dropout, self.training)
        x, adjacency = sparse_diff_pool(embedded, self.first_assign(x, batch.edge_index), batch)
        for embed, assign in zip(self.embeds, self.assigns, strict=True):
            embedded = dropout(embed(x, adjacency).relu(), self.dropout, self.training)
            x, adjacency, _, _ = dense_diff_pool(embedded, adjacency, assign(x, adjacency))
        return x.mean(1) if self.pooling == "gmean" else x.sum(1)


def sparse_diff_pool(x: Tensor, scores: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """S'X and S'AS as `dense_diff_pool` gives them, without a dense A: on DD that is 4 GB."""
    shares = scores.softmax(dim=1)
    transposed, x, neighbours = (
        to_dense_batch(part, batch.graph_of_node, batch_size=len(batch))[0]
        for part in (shares, x, propagate(shares, batch) - shares)
    )
    transposed = transposed.transpose(1, 2)
    return transposed @ x, transposed @ neighbours
