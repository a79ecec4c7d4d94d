"""The prediction head, and the features of whole graphs that join the readout in it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.config.settings import ModelConfig
from lrgnn.data.batching import Batch
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Schema
from lrgnn.nn.functional import dropout
from lrgnn.nn.norm import BatchNorm


class CodeBag(nn.Module):
    """The sum of the embeddings of a graph's codes, over the root of its size.

    For WL colours that is a linear map of the kernel's own features.
    """

    def __init__(self, featurizer: Featurizer, hidden: int, dropout: float) -> None:
        super().__init__()
        self.name, self.unknown, self.dropout = featurizer.name, featurizer.width, dropout
        self.embed = nn.EmbeddingBag(self.unknown + 1, hidden, mode="sum", padding_idx=self.unknown)
        nn.init.normal_(self.embed.weight[:-1], std=0.01)  # Rare codes must start out silent.
        self.norm = BatchNorm(hidden)

    def forward(self, batch: Batch) -> Tensor:
        codes, scale = batch.blocks[self.name], batch.sizes.sqrt()
        if self.training:
            dropped = torch.rand(codes.shape, device=codes.device) < self.dropout
            codes, scale = codes.masked_fill(dropped, self.unknown), scale * (1 - self.dropout)
        total = self.embed(codes.flatten(), batch.node_starts * codes.shape[1])
        return self.norm(total / scale.unsqueeze(1).to(total.dtype))


class Columns(nn.Module):
    """A linear map of numbers that describe a whole graph: [graphs, width] to [graphs, hidden]."""

    def __init__(self, featurizer: Featurizer, hidden: int, dropout: float) -> None:
        super().__init__()
        self.name, self.linear = featurizer.name, nn.Linear(featurizer.width, hidden)

    def forward(self, batch: Batch) -> Tensor:
        return self.linear(batch.blocks[self.name])


class PredictionHead(nn.Module):
    """A network that ends in an MLP from [graphs, hidden] and any side inputs to the logits."""

    def add_head(
        self,
        schema: Schema,
        settings: ModelConfig,
        hidden: int,
        dropout_rate: float,
        code_rate: float = 0.0,
    ) -> None:
        sides = [each for each in schema.featurizers if each.gives != "node"]
        self.sides, self.dropout = [each.name for each in sides], dropout_rate
        for each in sides:
            embedding = CodeBag if each.gives == "codes" else Columns
            self.add_module(each.name, embedding(each, hidden, code_rate))
        self.activation = getattr(functional, settings.head_activation)
        self.drops_input = settings.readout_dropout or bool(sides)
        width, deeper = hidden * settings.head_width, settings.head_layers - 1
        self.head = nn.Linear(hidden * (1 + len(sides)), width)
        self.deeper = nn.ModuleList(nn.Linear(width, width) for _ in range(deeper))
        self.classifier = nn.Linear(width, schema.task.outputs)

    def logits(self, graphs: Tensor, batch: Batch) -> Tensor:
        if self.sides:
            graphs = torch.cat([graphs, *(self.get_submodule(s)(batch) for s in self.sides)], dim=1)
        if self.drops_input:
            graphs = dropout(graphs, self.dropout, self.training)
        for layer in self.head, *self.deeper:
            graphs = dropout(self.activation(layer(graphs)), self.dropout, self.training)
        return self.classifier(graphs)
