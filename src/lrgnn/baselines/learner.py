"""The hand-designed networks of the paper's section 4.1.2, and GIN, GCN+ and an MLP."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from lrgnn.baselines.nodes import NodeClassifier
from lrgnn.baselines.stacks import Stack
from lrgnn.config.settings import ModelConfig, TrainConfig
from lrgnn.core.errors import UserError
from lrgnn.core.specs import Spec, instantiate
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.method.aggregators import EdgeEmbedding
from lrgnn.nn.functional import encoded_linear, in_full_precision
from lrgnn.nn.head import PredictionHead
from lrgnn.nn.norm import BatchNorm
from lrgnn.train.learner import EdgeFeatures
from lrgnn.train.networks import NetworkLearner


@dataclass(frozen=True, kw_only=True)
class Baseline(NetworkLearner):
    title: str  # as the paper writes it
    encoder: Spec = field(default_factory=dict)  # (layers, training) -> nodes to graphs
    node_layer: str | None = None  # On nodes it is the usual network of these, and not `encoder`.
    passes_messages: bool = True

    @property
    def label(self) -> str:
        return f"{self.title}(L{self.settings.layers})"

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({} if self.passes_messages else {"depth": 0})

    def edge_features(self, graphs: Graphs) -> EdgeFeatures:
        is_usual_network = self.node_layer and graphs.example == "node"
        return "never" if is_usual_network else super().edge_features(graphs)

    def check(self, graphs: Graphs) -> list[str]:
        if self.settings.edge_features and self.edge_features(graphs) == "never":
            raise UserError(f"model={self.settings.name} cannot use edge features here.")
        return super().check(graphs)

    def build(self, schema: Schema) -> nn.Module:
        if self.node_layer and schema.example == "node":
            return NodeClassifier(self.node_layer, schema, self.training, self.settings)
        encoder = instantiate(self.encoder, self.settings.layers or 0, self.training)
        return Classifier(encoder, schema, self.training, self.settings)


class Classifier(PredictionHead):
    """Every baseline gets LRGNN's head, so that only the encoders are compared."""

    def __init__(
        self, encoder: nn.Module, schema: Schema, training: TrainConfig, settings: ModelConfig
    ) -> None:
        super().__init__()
        hidden = training.hidden
        self.embed, self.encoder = nn.Linear(schema.node_width, hidden), encoder
        self.bfloat16_width = hidden if isinstance(encoder, Stack) else 0
        self.embed_edges = EdgeEmbedding(schema.edges, hidden)
        self.norm = BatchNorm(hidden) if settings.readout_norm else nn.Identity()
        self.add_head(schema, settings, hidden, training.dropout)

    def forward(self, batch: Batch) -> Tensor:
        graphs = self.encoder(*self._embedded(batch))
        with in_full_precision(graphs):
            return self.logits(self.norm(graphs.to(self.head.weight.dtype)), batch)

    def node_states(self, batch: Batch) -> Tensor:
        assert isinstance(self.encoder, Stack)
        return self.encoder.node_states(*self._embedded(batch))

    def _embedded(self, batch: Batch) -> tuple[Tensor, Batch]:
        return encoded_linear(self.embed, batch.x, batch.codes), self.embed_edges(batch)
