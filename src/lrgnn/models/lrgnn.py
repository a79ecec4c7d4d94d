"""LRGNN's network, which serves as supernet and as derived model: the paper's Algorithm 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.models.lrgnn_space import ON, READOUT, Cell, LrgnnSpace, Node, needed_nodes, used_nodes
from lrgnn.nn.aggregators import AGGREGATORS, EdgeEmbedding
from lrgnn.nn.choice import Choice, Mixture, one_hot
from lrgnn.nn.colours import ColourBag
from lrgnn.nn.functional import dropout
from lrgnn.nn.merges import Input, Inputs, make_merge
from lrgnn.nn.norm import BatchNorm
from lrgnn.nn.readouts import READOUTS, Normalised
from lrgnn.settings import ModelConfig, TrainConfig
from lrgnn.space import Architecture

# A supernet's activations grow as nodes x hidden x (nodes of a cell)^2. Past this, about 0.8 GB,
# only each node's output is kept, and the rest is computed again in the backward pass.
RECOMPUTE_ABOVE = 80_000_000


@dataclass(frozen=True)
class Lrgnn:
    """A space and the way to build its networks: all that searching and training need."""

    space: LrgnnSpace
    settings: ModelConfig

    @property
    def label(self) -> str:
        return self.space.label + " + colours" * bool(self.settings.colours)

    def describe(self, architecture: Architecture) -> dict[str, Any]:
        return self.space.describe(architecture)

    def build(self, schema: Schema, training: TrainConfig, architecture: Architecture) -> nn.Module:
        hidden, dropout = training.hidden, training.dropout
        return self.network(schema, hidden, dropout, architecture, training.colour_dropout)

    def network(
        self,
        schema: Schema,
        hidden: int,
        dropout: float,
        architecture: Architecture | None = None,
        colour_dropout: float = 0.0,
    ) -> "Network":
        """The derived network of `architecture`, or without one the supernet."""
        options = {
            d.name: d.options if architecture is None else (architecture[d.name],)
            for d in self.space.decisions
        }
        parts = _Parts(options, hidden, dropout, colour_dropout, self.settings)
        return Network(self.space, architecture, parts, schema)


@dataclass(frozen=True)
class _Parts:
    options: Mapping[str, Sequence[str]]  # the candidates that each decision holds
    hidden: int
    dropout: float
    colour_dropout: float
    settings: ModelConfig


class Network(nn.Module):
    def __init__(
        self,
        space: LrgnnSpace,
        architecture: Architecture | None,
        parts: _Parts,
        schema: Schema,
    ) -> None:
        super().__init__()
        hidden = parts.hidden
        self.mixture = one_hot(architecture or {})
        self.dropout = parts.dropout
        self.preprocess = _mlp(schema.nodes.width, hidden)
        self.embed_edges = EdgeEmbedding(schema.edges, hidden)
        self.cells = nn.ModuleList(_CellModule(cell, architecture, parts) for cell in space.cells)
        readouts = {name: READOUTS[name](hidden) for name in parts.options[READOUT]}
        if parts.settings.readout_norm:
            readouts = {name: Normalised(readout, hidden) for name, readout in readouts.items()}
        self.readout = Choice(READOUT, readouts)
        self.colours = schema.palette and ColourBag(schema.palette, hidden, parts.colour_dropout)
        self.head = nn.Linear(2 * hidden if self.colours else hidden, hidden)
        self.classifier = nn.Linear(hidden, schema.task.outputs)

    def forward(self, batch: Batch, mixture: Mixture | None = None) -> Tensor:
        """Logits [graphs, outputs]. A supernet needs a mixture; a derived network has its own."""
        mixture = mixture or self.mixture
        x, batch = self.preprocess(batch.x), self.embed_edges(batch)
        for cell in self.cells:
            x = cell(x, batch, mixture)
        graphs = self.readout(mixture, x, batch)
        if self.colours:
            both = torch.cat([graphs, self.colours(batch)], dim=1)
            graphs = dropout(both, self.dropout, self.training)
        return self.classifier(dropout(self.head(graphs).relu(), self.dropout, self.training))

    def along(self, architecture: Architecture) -> Callable[[Batch], Tensor]:
        """One path through a supernet."""
        return partial(self, mixture=one_hot(architecture))


class _CellModule(nn.Module):
    def __init__(self, cell: Cell, architecture: Architecture | None, parts: _Parts) -> None:
        super().__init__()
        self.cell = cell
        self.is_supernet = architecture is None
        held = range(len(cell) + 1) if architecture is None else used_nodes(cell, architecture)
        self.nodes = nn.ModuleDict(
            {str(node.index): _NodeModule(node, parts) for node in cell if node.index in held}
        )

    def forward(self, x: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        def sources(node: Node) -> list[int]:
            return [source for source, name in enumerate(node.connections) if ON in mixture[name]]

        needed = needed_nodes(self.cell, sources)
        recompute = self.is_supernet and x.numel() * len(self.cell) ** 2 > RECOMPUTE_ABOVE
        states = {0: x}
        for node in self.cell:
            if node.index in needed:
                inputs = {
                    source: Input(states[source], mixture[node.connections[source]][ON])
                    for source in sources(node)
                }
                module: Callable[..., Tensor] = self.nodes[str(node.index)]
                if recompute:
                    module = partial(checkpoint, module, use_reentrant=False)
                states[node.index] = module(inputs, batch, mixture)
        return states[len(self.cell)]


class _NodeModule(nn.Module):
    def __init__(self, node: Node, parts: _Parts) -> None:
        super().__init__()
        hidden = parts.hidden
        merges = {
            name: make_merge(name, node.index, hidden, parts.settings.lstm_width)
            for name in parts.options[node.merge]
        }
        self.merge = Choice(node.merge, merges)
        self.aggregator = None
        if node.aggregator:
            names = parts.options[node.aggregator]
            self.aggregator = Choice(node.aggregator, {n: AGGREGATORS[n](hidden) for n in names})
            self.norm = BatchNorm(hidden)
            self.dropout = parts.dropout
        else:
            self.postprocess = _mlp(hidden, hidden)

    def forward(self, inputs: Inputs, batch: Batch, mixture: Mixture) -> Tensor:
        """The paper's Equations 3 and 4."""
        merged = self.merge(mixture, inputs, len(batch.x))
        if self.aggregator is None:
            return self.postprocess(merged)
        aggregated = self.aggregator(mixture, merged, batch).relu_()
        return dropout(self.norm(aggregated), self.dropout, self.training)


def _mlp(features: int, hidden: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
    )
