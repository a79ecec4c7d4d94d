"""The hand-designed models of the paper's section 4.1.2, and GIN, an MLP and a graph kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor, nn

from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.models.baselines.kernel import KernelMachine
from lrgnn.models.baselines.nodes import NAMES, NodeClassifier
from lrgnn.models.baselines.pooling import DiffPool, SagPool
from lrgnn.models.baselines.stacks import Stack, VirtualNodeStack
from lrgnn.models.baselines.transformer import GraphTrans
from lrgnn.nn.aggregators import EdgeEmbedding
from lrgnn.nn.functional import dropout
from lrgnn.nn.norm import BatchNorm
from lrgnn.settings import ModelConfig, TrainConfig
from lrgnn.space import Architecture

# name -> (how the paper writes it, (layers, settings) -> a map from nodes to graphs)
ENCODERS: dict[str, tuple[str, Callable[[int, TrainConfig], nn.Module]]] = {
    "gcn": ("GCN", Stack),
    "resgcn": ("ResGCN", partial(Stack, skip="residual")),
    "gcnjk": ("GCNJK", partial(Stack, skip="jumping")),
    "dgcnn": ("DGCNN", partial(Stack, readout="gsort")),
    "sagpool": ("SAGPool", SagPool),
    "diffpool": ("DiffPool", DiffPool),
    "twohop": ("TwoHop", partial(Stack, layer="twohop")),
    "gcnvir": ("GCNVIR", VirtualNodeStack),
    "gcnfa": ("GCNFA", partial(Stack, last_layer="adjacent")),
    "graphtrans": ("GraphTrans", GraphTrans),
    "gin": ("GIN", partial(Stack, layer="gin", skip="jumping")),
    "mlp": ("MLP", partial(Stack, layer="blind")),
}


@dataclass(frozen=True)
class Baseline:
    """A model with nothing to search: its one architecture is the empty one."""

    settings: ModelConfig

    @property
    def label(self) -> str:
        name = self.settings.name
        if name == "wloa":
            return "WL-OA"
        return f"{NAMES.get(name) or ENCODERS[name][0]}(L{self.settings.layers})"

    def describe(self, architecture: Architecture) -> dict[str, Any]:
        depth = 0 if self.settings.name == "mlp" else self.settings.layers
        return {"model": self.settings.name, "depth": depth}

    def build(self, schema: Schema, training: TrainConfig, architecture: Architecture) -> nn.Module:
        if self.settings.name == "wloa":
            return KernelMachine()
        if self.settings.name in NAMES and schema.example == "node":
            return NodeClassifier(schema, training, self.settings)
        encoder = ENCODERS[self.settings.name][1](self.settings.layers or 0, training)
        return _Classifier(encoder, schema, training, self.settings.readout_norm)


class _Classifier(nn.Module):
    """Every baseline gets LRGNN's head, so that only the encoders are compared."""

    def __init__(
        self, encoder: nn.Module, schema: Schema, training: TrainConfig, norm: bool
    ) -> None:
        super().__init__()
        hidden, self.dropout = training.hidden, training.dropout
        self.embed, self.encoder = nn.Linear(schema.nodes.width, hidden), encoder
        self.embed_edges = EdgeEmbedding(schema.edges, hidden)
        self.norm = BatchNorm(hidden) if norm else nn.Identity()
        self.head = nn.Linear(hidden, hidden)
        self.classifier = nn.Linear(hidden, schema.task.outputs)

    def forward(self, batch: Batch) -> Tensor:
        encoded = self.encoder(self.embed(batch.x), self.embed_edges(batch))
        graphs = self.head(self.norm(encoded)).relu()
        return self.classifier(dropout(graphs, self.dropout, self.training))

    def node_states(self, batch: Batch) -> Tensor:
        assert isinstance(self.encoder, Stack)
        return self.encoder.node_states(self.embed(batch.x), self.embed_edges(batch))
