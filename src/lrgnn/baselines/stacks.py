"""Baselines that stack layers over the whole graph. Each maps nodes to [examples, hidden]."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GCNConv, JumpingKnowledge

from lrgnn.config.builtins import builtins
from lrgnn.config.settings import TrainConfig
from lrgnn.data.batching import Batch
from lrgnn.method.aggregators import Gcn, Gin, gather
from lrgnn.method.ops import make_readout
from lrgnn.method.readouts import pool_mean
from lrgnn.nn.functional import dropout, in_full_precision
from lrgnn.nn.norm import BatchNorm


class NodeWise(nn.Module):
    """A layer that does not look at the edges."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(x)


class FullyAdjacent(Gcn):
    """GCN on the complete graph gives every node the mean, so the n x n matrix is never built."""

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(pool_mean(x, batch)).index_select(0, batch.graph_of_node)


class TwoHop(nn.Module):
    """One GCN over the neighbours, plus one over the nodes exactly two hops away."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.near, self.far = Gcn(hidden), GCNConv(hidden, hidden, add_self_loops=False)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.near(x, batch) + self.far(x, batch.two_hop_index)


_LAYERS: dict[str, Callable[[int], nn.Module]] = {
    "gcn": Gcn,
    "gin": Gin,
    "nodewise": NodeWise,
    "adjacent": FullyAdjacent,
    "twohop": TwoHop,
}


class StackLayer(nn.Module):
    """A layer, then ReLU, batch norm and dropout, as in LRGNN."""

    def __init__(self, layer: str, training: TrainConfig) -> None:
        super().__init__()
        self.layer, self.norm = _LAYERS[layer](training.hidden), BatchNorm(training.hidden)
        self.dropout = training.dropout

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return dropout(self.norm(self.layer(x, batch).relu()), self.dropout, self.training)


class PlusLayer(nn.Module):
    """GCN+ (Luo et al., 2025) as on Peptides-func, with no residual and no feed-forward layer.

    It is the sum of ReLU(W x_j + e_ji) over the neighbours, then batch norm, GELU and dropout.
    """

    def __init__(self, training: TrainConfig) -> None:
        super().__init__()
        self.linear = nn.Linear(training.hidden, training.hidden, bias=False)
        self.norm, self.dropout = BatchNorm(training.hidden), training.dropout

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        sent = self.linear(x).relu() if batch.edge_x is None else self.linear(x)
        received = gather(sent, batch) - sent  # A node does not hear itself.
        return dropout(functional.gelu(self.norm(received)), self.dropout, self.training)


class Stack(nn.Module):
    """Layers in a row, then a readout: [nodes, hidden] to [examples, hidden].

    Args:
        layer, last_layer: Names in `_LAYERS`, or "plus".
        skip: "residual" (Li et al., 2019), "jumping" (Xu et al., 2018) or None.
        readout: A readout's name, in the place of `train.pooling`.
    """

    def __init__(
        self,
        layers: int,
        training: TrainConfig,
        layer: str = "gcn",
        last_layer: str | None = None,
        skip: str | None = None,
        readout: str | None = None,
    ) -> None:
        super().__init__()
        kinds = [layer] * (layers - 1) + [last_layer or layer]
        self.blocks = nn.ModuleList(
            PlusLayer(training) if kind == "plus" else StackLayer(kind, training) for kind in kinds
        )
        self.skip = skip
        if skip == "jumping":
            self.jump = nn.Sequential(
                JumpingKnowledge("cat"), nn.Linear(layers * training.hidden, training.hidden)
            )
        self.readout = make_readout(
            builtins("readout")[readout or training.pooling], training.hidden
        )

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = self.node_states(x, batch)
        if batch.target_nodes is not None:
            return x.index_select(0, batch.target_nodes)
        with in_full_precision(x):  # A sum over a graph's nodes would lose its small terms.
            return self.readout(x.to(next(self.parameters()).dtype), batch)

    def node_states(self, x: Tensor, batch: Batch) -> Tensor:
        states = []
        for block in self.blocks:
            x = x + block(x, batch) if self.skip == "residual" else block(x, batch)
            states.append(x)
        return self.jump(states).relu() if self.skip == "jumping" else x


class VirtualNodeStack(Stack):
    """Before each layer, a virtual node gathers from all nodes and is added to each."""

    def __init__(self, layers: int, training: TrainConfig) -> None:
        super().__init__(layers, training)
        self.updates = nn.ModuleList(
            nn.Linear(training.hidden, training.hidden) for _ in self.blocks
        )

    def node_states(self, x: Tensor, batch: Batch) -> Tensor:
        virtual = x.new_zeros(len(batch), x.shape[1])
        for block, update in zip(self.blocks, self.updates, strict=True):
            virtual = update(virtual + pool_mean(x, batch)).relu()
            x = block(x + virtual.index_select(0, batch.graph_of_node), batch)
        return x
