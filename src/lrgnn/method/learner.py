"""LRGNN as a learner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from torch import nn

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS
from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture
from lrgnn.data.batching import GraphStore
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Indices, Schema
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
        if not self.settings.colours or self.training.colour_dropout == 1:
            return super().featurizers()
        from lrgnn.data.features.colours import WlFeatures

        return [WlFeatures(iterations=self.settings.colours), *super().featurizers()]

    def measure(self, network: nn.Module, store: GraphStore, test: Indices) -> dict[str, Any]:
        graphs = np.random.default_rng(0).permutation(test)[:32]
        return {"influence": influence_by_distance(network, store.batch(graphs))}

    def build(self, schema: Schema) -> nn.Module:
        own = self.training
        how = own.hidden, own.dropout, own.colour_dropout, own.virtual_node, own.encodings
        return Supernet(Blueprint(self.space, self.architecture, schema, self.settings, *how))

    def supernet(self, schema: Schema, hidden: int, dropout: float) -> Supernet:
        return Supernet(Blueprint(self.space, None, schema, self.settings, hidden, dropout))
