"""LRGNN as a learner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS
from lrgnn.config.schema import Config, op_spec
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture
from lrgnn.core.specs import blamed_on
from lrgnn.data.batching import Batch, GraphStore
from lrgnn.data.features.colours import WlFeatures
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Indices, Schema
from lrgnn.method.aggregators import EdgeEmbedding
from lrgnn.method.merges import Input
from lrgnn.method.mixed_op import Mixture
from lrgnn.method.outside_ops import make_aggregator, make_merge, make_pointwise, make_readout
from lrgnn.method.space import READOUT, LrgnnSpace, make_space
from lrgnn.method.supernet import Blueprint, Supernet
from lrgnn.train.learner import Learner
from lrgnn.train.measures import influence_by_distance
from lrgnn.train.networks import SearchedLearner


class Lrgnn(SearchedLearner):
    @property
    def label(self) -> str:
        sides = (each.name for each in self.featurizers() if each.gives != "node")
        label = " + ".join([self.space.label + (" (modern)" if self.is_modern else ""), *sides])
        return label + (f", hand-made {self.hand_made}" if self.hand_made else "")

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({"block": "modern"} if self.is_modern else {})

    def baselines(self) -> dict[str, Learner]:
        # A modern block has its residual built in.
        schemes = {"residual": "chain" if self.is_modern else "residual", "jumping": "jumping"}
        ops = {"aggregator": "gine"} if self.is_modern else {}
        return {n: self.proposing(self.space.hand_made(s, **ops)) for n, s in schemes.items()}

    def configured_space(self, config: Config) -> LrgnnSpace:
        names = {group: getattr(config, group) for group in OP_GROUPS}
        for group, usual in USUAL_OPS.items():
            if names[group] == (usual,) and not config.classes.get(group):
                del names[group]
        return make_space(config.variant, config.ops, config.cells, names, config.classes)

    def for_examples(self, example: str) -> Self:
        if example != "node":
            if not self.space.has_readout:
                raise UserError("The architecture was found for nodes, so it has no readout.")
            return self
        if self.settings.colours:
            raise UserError("model.colours describes whole graphs, and the examples are nodes.")
        kept = {name: each for name, each in (self.architecture or {}).items() if name != READOUT}
        return self.in_space(self.space.without_readout(), Architecture(kept) if kept else None)

    def featurizers(self) -> Sequence[Featurizer]:
        wanted = self.settings.colours and self.training.colour_dropout < 1
        colours = [WlFeatures(iterations=self.settings.colours)] if wanted else []
        return [*colours, *super().featurizers()]

    def measure(self, network: nn.Module, store: GraphStore, test: Indices) -> dict[str, Any]:
        graphs = np.random.default_rng(0).permutation(test)[:32]
        return {"influence": influence_by_distance(network, store.batch(graphs))}

    def build(self, schema: Schema) -> nn.Module:
        own = self.training
        how = own.hidden, own.dropout, own.colour_dropout, own.virtual_node, own.encodings
        return Supernet(Blueprint(self.space, self.architecture, schema, self.settings, *how))

    def supernet(self, schema: Schema, hidden: int, dropout: float) -> Supernet:
        return Supernet(Blueprint(self.space, None, schema, self.settings, hidden, dropout))

    def check_ops(self, batch: Batch, schema: Schema, sizes: Sequence[int]) -> list[str]:
        notes = []
        for hidden in sizes if self.space.block_spec else ():
            with blamed_on(f"block._target_={self.space.block_spec['_target_']}"):
                supernet = self.supernet(schema, hidden, 0.0).to(batch.x.device)
                supernet(batch, _every_option(self.space, batch.x)).sum().backward()
        for group in OP_GROUPS:
            specs = self.space.classes.get(group, {})
            for name, hidden in ((name, hidden) for name in specs for hidden in sizes):
                with blamed_on(f"{group}.{name} at hidden size {hidden}"):
                    op = _try_op(
                        group, op_spec(group, name, self.space.classes), hidden, batch, schema
                    )
                    nn.ModuleDict({name: op})
                if schema.edges and not getattr(op, "takes_edges", True):
                    notes.append(
                        f"{group}.{name} takes no edge_attr, and so ignores the edges' features"
                    )
        return list(dict.fromkeys(notes))


def _every_option(space: LrgnnSpace, like: torch.Tensor) -> Mixture:
    return {d.name: dict.fromkeys(d.options, like.new_tensor(0.5)) for d in space.decisions}


def _try_op(
    group: str, spec: dict[str, Any], hidden: int, batch: Batch, schema: Schema
) -> nn.Module:
    device = batch.x.device
    x = torch.rand(len(batch.x), hidden, device=device, requires_grad=True)
    batch = EdgeEmbedding(schema.edges, hidden).to(device)(batch)
    if group == "merge":
        op: nn.Module = make_merge(spec, 2, hidden).to(device)
        output = op({0: Input(x, None), 1: Input(x, x.mean())}, len(x))
    else:
        edges = schema.edges is not None
        op = (
            make_readout(spec, hidden)
            if group == "readout"
            else make_pointwise(spec, hidden)
            if group in USUAL_OPS
            else make_aggregator(spec, hidden, edges)
        )
        output = op.to(device)(x, batch)
    if (found := list(output.shape)) != (
        wanted := [len(batch if group == "readout" else x), hidden]
    ):
        raise UserError(f"it gives {found} where {wanted} is needed.")
    if not output.isfinite().all():
        raise UserError("its output is not finite.")
    output.sum().backward()
    return op
