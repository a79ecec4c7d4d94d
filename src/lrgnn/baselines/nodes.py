"""The usual node classifiers, from PyG's layers: dropout before each, and no norms or head."""

import math
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import APPNP, ARMAConv, GATConv, GCNConv

from lrgnn.config.settings import ATTENTION_HEADS, ModelConfig, TrainConfig
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.nn.functional import dropout
from lrgnn.nn.node_input import node_input


class NodeClassifier(nn.Module):
    """The usual GCN, GAT, ARMA or APPNP on nodes, from a batch to logits [examples, outputs]."""

    def __init__(
        self, layer: str, schema: Schema, training: TrainConfig, settings: ModelConfig
    ) -> None:
        super().__init__()
        self.name, self.bag_of_words, self.dropout = layer, settings.bag_of_words, training.dropout
        widths = [schema.node_width, *[training.hidden] * ((settings.layers or 1) - 1)]
        self.embed: nn.Module = nn.Identity()
        if self.name == "arma":  # It cannot take a sparse input.
            self.embed, widths[0] = nn.Linear(widths[0], training.hidden), training.hidden
        self.layers = nn.ModuleList(self._layer(a, b, False) for a, b in pairwise(widths))
        self.last = self._layer(widths[-1], schema.task.outputs, True)
        self.spread = APPNP(K=10, alpha=0.1, normalize=False) if self.name == "appnp" else None

    def _layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        if self.name == "gat":
            heads = 1 if last else math.gcd(ATTENTION_HEADS, outputs)
            return GATConv(inputs, outputs // heads, heads, dropout=self.dropout)
        if self.name == "arma":
            return ARMAConv(inputs, outputs, 2, act=None if last else nn.ReLU())
        if self.name == "gcn":
            return GCNConv(inputs, outputs, normalize=False)
        return nn.Linear(inputs, outputs)

    def _apply_layer(self, layer: nn.Module, x: Tensor, batch: Batch) -> Tensor:
        if self.name == "gcn":
            return layer(x, batch.edge_index, batch.gcn_weights)
        return layer(x) if self.name == "appnp" else layer(x, batch.links)

    def node_states(self, batch: Batch) -> Tensor:
        x = self.embed(node_input(batch, self.bag_of_words, self.dropout, self.training))
        activate = functional.elu if self.name == "gat" else functional.relu
        for layer in self.layers:
            x = dropout(activate(self._apply_layer(layer, x, batch)), self.dropout, self.training)
        x = self._apply_layer(self.last, x, batch)
        return self.spread(x, batch.edge_index, batch.gcn_weights) if self.spread else x

    def forward(self, batch: Batch) -> Tensor:
        return self.node_states(batch)[batch.target_nodes]
