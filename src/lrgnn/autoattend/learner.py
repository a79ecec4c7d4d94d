"""AutoAttend as a learner."""

from typing import Any, Self

from torch import nn

from lrgnn.autoattend.graph_ops import GraphDomain
from lrgnn.autoattend.network import Network
from lrgnn.autoattend.space import AutoAttendSpace
from lrgnn.autoattend.text_ops import TextDomain
from lrgnn.config.schema import Config
from lrgnn.config.settings import TuneConfig
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture, SearchSpace
from lrgnn.core.task import Task
from lrgnn.data.graphs import Schema
from lrgnn.train.networks import SearchedLearner


class AutoAttend(SearchedLearner):
    def configured_space(self, config: Config) -> AutoAttendSpace:
        return AutoAttendSpace(self.settings.pool, self.settings.layers or 0)

    def in_space(self, space: SearchSpace, architecture: Architecture | None) -> Self:
        placed = super().in_space(space, architecture)
        if (placed.space.pool == "text") != (self.settings.pool == "text"):
            raise UserError("An architecture for text cannot take graphs, nor one for graphs text.")
        return placed

    def hyperparameters(self, tune: TuneConfig, task: Task) -> dict[str, Any]:
        values = super().hyperparameters(tune, task)
        return {k: v for k, v in values.items() if k != "norm_statistics"}

    def build(self, schema: Schema) -> nn.Module:
        return self._network(schema, self.training.hidden, self.training.dropout, self.architecture)

    def supernet(self, schema: Schema, hidden: int, dropout: float) -> Network:
        return self._network(schema, hidden, dropout, None)

    def _network(
        self, schema: Schema, hidden: int, dropout: float, architecture: Architecture | None
    ) -> Network:
        kind = TextDomain if self.space.pool == "text" else GraphDomain
        domain = kind(schema, hidden, dropout, self.settings)
        return Network(self.space, architecture, domain, self.settings.sharing)
