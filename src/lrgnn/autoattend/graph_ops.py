"""AutoAttend on graphs. Each op maps [nodes, hidden] and a batch to [nodes, hidden]."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import ARMAConv, ChebConv, GATConv, SAGEConv

from lrgnn.config.settings import ATTENTION_HEADS, ModelConfig
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.method.aggregators import Gcn
from lrgnn.method.readouts import pool_mean
from lrgnn.nn.functional import dropout, encoded_linear, propagate, segment_max
from lrgnn.nn.node_input import node_input


def select_examples(x: Tensor, batch: Batch) -> Tensor:
    return pool_mean(x, batch) if batch.target_nodes is None else x[batch.target_nodes]


class GraphDomain(nn.Module):
    """How graphs enter and leave the chain, and its ops on them."""

    def __init__(self, schema: Schema, hidden: int, rate: float, settings: ModelConfig) -> None:
        super().__init__()
        self.hidden, self.dropout, self.bag_of_words = hidden, rate, settings.bag_of_words
        self.embed = nn.Linear(schema.node_width, hidden)
        self.classifier = nn.Linear(hidden, schema.task.outputs)

    def op(self, name: str) -> nn.Module:
        """Its maps start as the identity: from random ones, few labels are learned by heart."""
        op = _OPS[name](self.hidden)
        for weight in op.parameters():
            if weight.shape[-2:] == (self.hidden, self.hidden):
                weight.detach().copy_(torch.eye(self.hidden))
        return op

    def attention(self) -> nn.Module:
        return NeighbourAttention()

    def enter(self, batch: Batch) -> tuple[Tensor, Batch]:
        if batch.spared_columns and not (self.bag_of_words or (self.dropout and self.training)):
            return encoded_linear(self.embed, batch.x, batch.codes), batch
        x = self.embed(node_input(batch, self.bag_of_words, self.dropout, self.training))
        return dropout(x, self.dropout, self.training), batch

    def activate(self, x: Tensor) -> Tensor:
        return x.tanh()

    def leave(self, x: Tensor, batch: Batch) -> Tensor:
        return self.classifier(select_examples(x, batch))


class NeighbourAttention(nn.Module):
    """Multi-head scaled dot product over a node and its neighbours, with no projections."""

    def forward(self, query: Tensor, key: Tensor, value: Tensor, batch: Batch) -> Tensor:
        sources, targets = batch.edge_index
        products = _heads(query.index_select(0, targets) * key.index_select(0, sources))
        return _attend(products.sum(2) / math.sqrt(products.shape[2]), value, batch)


class Scored(nn.Module):
    """A linear map, then attention with one of GraphNAS's scores."""

    def __init__(self, score: str, hidden: int) -> None:
        super().__init__()
        self.score, self.linear = score, nn.Linear(hidden, hidden)
        self.vectors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3, hidden)))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = self.linear(x)
        if self.score == "constant":
            return propagate(x, batch) / batch.degrees.unsqueeze(1)
        return _attend(self._scores(x, *batch.edge_index), x, batch)

    def _scores(self, x: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        own, other = _heads(x * self.vectors[0]), _heads(x * self.vectors[1])
        if self.score in ("gat", "gat_sym", "gate"):
            own, other = own.sum(2), other.sum(2)
        of_source = other.index_select(0, sources)
        if self.score == "gate":
            return of_source.tanh()
        of_target = own.index_select(0, targets)
        if self.score == "cosine":
            return (of_target * of_source).sum(2)
        if self.score == "generalised":
            return ((of_target + of_source).tanh() * _heads(self.vectors[2:])).sum(2)
        scores = functional.leaky_relu(of_target + of_source, 0.2)
        if self.score == "gat_sym":
            back = own.index_select(0, sources) + other.index_select(0, targets)
            scores = scores + functional.leaky_relu(back, 0.2)
        return scores


def _heads(x: Tensor) -> Tensor:
    return x.unflatten(1, (math.gcd(ATTENTION_HEADS, x.shape[1]), -1))


def _attend(scores: Tensor, value: Tensor, batch: Batch) -> Tensor:
    """`scores` is [entries, heads]."""
    sources, targets = batch.edge_index
    powers = (scores - segment_max(scores.detach(), targets, len(value))[targets]).exp()
    totals = powers.new_zeros(len(value), powers.shape[1]).index_add_(0, targets, powers)
    shares = (powers / totals.index_select(0, targets)).unsqueeze(2)
    messages = (_heads(value.index_select(0, sources)) * shares).flatten(1)
    return torch.zeros_like(value).index_add_(0, targets, messages.to(value.dtype))


class PygLayer(nn.Module):
    """A layer of PyG's, which adds self-loops if it wants them; or one that ignores the edges."""

    def __init__(self, layer: nn.Module, edges: bool = True) -> None:
        super().__init__()
        self.layer, self.edges = layer, edges

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        # GAT's heads may not divide the width.
        return self.layer(x, batch.links)[:, : x.shape[1]] if self.edges else self.layer(x)


class Sgc(Gcn):
    """SGC (Wu et al., 2019): two rounds of GCN propagation, then one linear map."""

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return super().forward(propagate(x, batch, batch.gcn_weights), batch)


def _gat(heads: int, hidden: int) -> nn.Module:
    return PygLayer(GATConv(hidden, math.ceil(hidden / heads), heads))


_OPS: dict[str, Callable[[int], nn.Module]] = {
    "identity": lambda hidden: PygLayer(nn.Identity(), edges=False),
    "linear": lambda hidden: PygLayer(nn.Linear(hidden, hidden), edges=False),
    "gcn": Gcn,
    "sgc": Sgc,
    "sage": lambda hidden: PygLayer(SAGEConv(hidden, hidden)),
    "arma": lambda hidden: PygLayer(ARMAConv(hidden, hidden)),
    "cheb": lambda hidden: PygLayer(ChebConv(hidden, hidden, K=2)),
    **{f"gat{heads}": partial(_gat, heads) for heads in (1, 2, 4, 8, 16)},
    **{
        score: partial(Scored, score)
        for score in ("constant", "gat", "gat_sym", "cosine", "gate", "generalised")
    },
}
