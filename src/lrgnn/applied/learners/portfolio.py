"""model=auto and model=trees: a weighted ensemble of learners, each bagged over folds."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from lrgnn.applied.learners.blending import conformal_reach
from lrgnn.applied.learners.kernel import AssignmentKernel
from lrgnn.applied.learners.neighbours import Neighbours
from lrgnn.applied.learners.ridge import KernelRidge
from lrgnn.applied.learners.trees import BoostedTrees, ExtraTrees
from lrgnn.applied.learners.whole_graphs import Counts
from lrgnn.config.schema import Config
from lrgnn.config.settings import TrainConfig
from lrgnn.core.errors import UserError
from lrgnn.core.task import Predictions, Regression, Task
from lrgnn.core.trust import Trust
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.nn.ensemble import Ensemble
from lrgnn.nn.sized import SizedByData
from lrgnn.train.learner import EdgeFeatures, Learner, make_learner
from lrgnn.train.networks import SearchedLearner

SIMILARITY = "similarity"
# Saved models know them by these names.
KINDS: dict[str, type[Learner]] = {
    "ridge": KernelRidge,
    "boosted": BoostedTrees,
    "extra": ExtraTrees,
    "wloa": AssignmentKernel,
}


@dataclass(frozen=True)
class Member:
    name: str
    kind: str  # in KINDS, or "network"
    features: tuple[str, ...]  # the featurizers that it sees
    arguments: dict[str, Any]  # of its class; for a network, its `training` and `architecture`
    fits: int = 1

    def view(self, schema: Schema) -> Schema:
        seen = tuple(each for each in schema.featurizers if each.name in self.features)
        return replace(schema, featurizers=seen)


@dataclass(frozen=True, kw_only=True)
class Portfolio(Learner):
    """It has no `fit`: its plan fits its members, and chooses among them."""

    title: str
    learners: dict[str, dict[str, Any]]  # the cheap ones, in the order in which they are tried
    networks: int = 0  # how many may follow them
    network: Any = None  # a `SearchedLearner` with no featurizers of its own
    chosen: Sequence[Member] = ()

    @property
    def label(self) -> str:
        return self.title

    def edge_features(self, graphs: Graphs) -> EdgeFeatures:
        return "always"

    @property
    def network_learner(self) -> Any:
        return self.network if self.networks else None

    def configured(self, config: Config) -> Self:
        return replace(self, network=self._plain_network().configured(config))

    def restored(self, description: dict[str, Any], origin: str, trust: Trust) -> Self:
        members = [Member(**each) for each in description["members"]]
        return replace(self, chosen=members, network=self.network or self._plain_network())

    def _plain_network(self) -> Learner:
        return make_learner(self.settings.under_name("lrgnn", walks=0), self.training)

    def describe(self) -> dict[str, Any]:
        depths = [m.arguments["architecture"]["depth"] for m in self.chosen if m.kind == "network"]
        members = [vars(each) for each in self.chosen]
        return {"model": self.settings.name, "depth": max(depths, default=0), "members": members}

    def check(self, graphs: Graphs) -> list[str]:
        if not importlib.util.find_spec("lightgbm"):
            name = self.settings.name
            raise UserError(f"model={name} needs LightGBM: pip install '.[auto]' in the checkout.")
        return self.network.check(graphs) if self.networks else []

    def learner_of(self, member: Member) -> Learner:
        if member.kind == "wloa":
            return make_learner(self.settings.under_name("wloa", layers=7), self.training)
        if member.kind != "network":
            kind = KINDS[member.kind]
            return kind(settings=self.settings, training=self.training, **member.arguments)
        # Whoever opened the file that names its ops has checked them.
        network: SearchedLearner = self.network.restored(
            member.arguments["architecture"], member.name, Trust(everything=True)
        )
        training = self.training.model_dump() | member.arguments["training"]
        return replace(network, training=TrainConfig.model_validate(training))

    def build(self, schema: Schema) -> nn.Module:
        bags = [
            Ensemble(self.learner_of(each).build(each.view(schema)) for _ in range(each.fits))
            for each in self.chosen
        ]
        return Blend(schema, self.chosen, bags)


class Blend(SizedByData):
    factors: Tensor
    bias: Tensor
    residuals: Tensor
    least_similarity: Tensor  # that the intervals hold for; NaN if they are given for any example

    def __init__(self, schema: Schema, members: Sequence[Member], bags: Sequence[Ensemble]) -> None:
        super().__init__()
        self.bags, self.neighbours = nn.ModuleList(bags), Neighbours()
        self.counted = next(each.name for each in schema.featurizers if isinstance(each, Counts))
        # The columns at the end of x that a member was not given.
        self._unseen = [schema.node_width - each.view(schema).node_width for each in members]

    def forward(self, batch: Batch) -> Tensor:
        views = (replace(batch, x=batch.x[:, : batch.x.shape[1] - n]) for n in self._unseen)
        predicted = torch.stack(
            [bag(view).float() for bag, view in zip(self.bags, views, strict=True)]
        )
        return (self.factors.view(-1, 1, 1) * predicted).sum(dim=0) + self.bias

    def further_predictions(
        self,
        task: Task,
        logits: Tensor,
        unseen: np.ndarray,
        blocks: dict[str, Tensor],
        coverage: float,
    ) -> Predictions:
        """Each example's similarity to the training data, and its intervals."""
        nearness = nearest(self.neighbours, blocks[self.counted]) if blocks else np.empty(0)
        is_far = too_far(nearness, unseen, float(self.least_similarity))
        reach = conformal_reach(self.residuals, coverage)
        return intervals(task, logits, reach, is_far) | {SIMILARITY: nearness}

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        unlimited = {f"{prefix}least_similarity": torch.tensor(np.nan)}  # as before format 4
        super()._load_from_state_dict(unlimited | state_dict, prefix)


def nearest(neighbours: Neighbours, counts: Tensor) -> np.ndarray:
    """Each one's similarity to the nearest example that was learned from."""
    similarities = [neighbours(part).amax(dim=1) for part in counts.split(128)]
    return torch.cat(similarities).double().numpy().round(4)


def intervals(task: Task, logits: Tensor, reach: Tensor, is_far: np.ndarray) -> Predictions:
    """`reach` is half of each target's width. A far example gets no interval."""
    if not isinstance(task, Regression):
        return {}
    middles = task.in_units(logits).numpy() + np.where(is_far, np.nan, 0)[:, None]
    return {
        f"{name}_{end}": middles[:, column] + side * float(reach[column])
        for column, name in enumerate(task.names)
        for end, side in (("low", -1), ("high", 1))
    }


def too_far(similarities: np.ndarray, unseen: np.ndarray, least: float) -> np.ndarray:
    """Whether each is unlike the examples that the intervals were calibrated on."""
    return (similarities < least) | ((unseen > 0) & np.isfinite(least))
