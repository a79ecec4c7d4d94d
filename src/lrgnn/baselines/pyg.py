"""model=pyg: a whole model of PyG's, or the user's own, between lrgnn's input and its head."""

import inspect
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from lrgnn.baselines.learner import Baseline, Classifier
from lrgnn.config.builtins import builtins
from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, Spec, resolve
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.method.ops import build_op, make_readout
from lrgnn.method.outside_ops import OutsideAggregator
from lrgnn.train.learner import EdgeFeatures

_DEPTHS = "num_layers", "n_layers", "layers", "depth"
_WIDTHS = "in_dim", "input_dim", "out_dim", "output_dim", "num_node_features", "num_classes"


@dataclass(frozen=True, kw_only=True)
class PygBaseline(Baseline):
    network: Spec
    title: str = ""

    @property
    def label(self) -> str:
        # A saved model is labelled without importing its class.
        name = self.network[TARGET].rpartition(".")[2]
        return f"{name}(L{self.settings.layers})"

    def edge_features(self, graphs: Graphs) -> EdgeFeatures:
        kind = resolve(self.network[TARGET])
        takes = inspect.signature(getattr(kind, "forward", kind)).parameters
        can = getattr(kind, "supports_edge_attr", "edge_attr" in takes or "data" in takes)
        return super().edge_features(graphs) if can else "never"

    def build(self, schema: Schema) -> nn.Module:
        hidden, spec, edges = self.training.hidden, self.network, schema.edges is not None
        offered: dict[str, Any] = {"dropout": self.training.dropout}
        offered |= dict.fromkeys(_DEPTHS, self.settings.layers)
        offered |= dict.fromkeys([*_WIDTHS, *(["edge_dim"] if edges else [])], hidden)
        if edges and hasattr(resolve(spec[TARGET]), "supports_edge_attr"):
            spec = {"edge_dim": hidden} | spec  # PyG's models hand it on to their layers.
        model = OutsideAggregator(build_op(spec, hidden, **offered), hidden, edges, may_pool=True)
        if model.pools and schema.example == "node":
            raise UserError("it gives a row for each graph, and the examples here are nodes.")
        readout = make_readout(builtins("readout")[self.training.pooling], hidden)
        return Classifier(_Encoder(model, readout), schema, self.training, self.settings)


class _Encoder(nn.Module):
    """From [nodes, hidden] to [examples, hidden]. A model that pools is its own readout."""

    def __init__(self, model: OutsideAggregator, readout: nn.Module) -> None:
        super().__init__()
        self.model, self.readout = model, readout

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = self.model(x, batch)
        if batch.target_nodes is not None:
            return x.index_select(0, batch.target_nodes)
        return x if self.model.pools else self.readout(x, batch)
