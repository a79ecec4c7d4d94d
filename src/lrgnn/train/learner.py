"""What the engine needs of anything that learns: a network, a kernel machine or trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import torch
from torch import Tensor, nn

from lrgnn.config.schema import Config
from lrgnn.config.settings import ModelConfig, TrainConfig
from lrgnn.core.pace import Pace
from lrgnn.core.specs import TARGET, resolve
from lrgnn.core.trust import Trust
from lrgnn.data.batching import GraphStore, batch_size
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Graphs, Indices, Schema
from lrgnn.data.splits import Fold

Row = dict[str, float]  # what was logged in one epoch
EdgeFeatures = Literal["never", "if named", "always"]  # whether a learner uses them


@dataclass(frozen=True)
class FitContext:
    """All that one fit may learn from: the data, a fold and a seed. It has no test examples."""

    store: GraphStore
    fold: Fold
    seed: int
    folder: Path  # for the files of the user's callbacks
    report: Callable[[Row], None] = lambda row: None
    pace: Pace = field(default_factory=Pace)

    def sized(self, settings: Any) -> Any:
        """The same settings of `train` or `search`, with a number for `batch_size=auto`."""
        size = batch_size(settings, self.store.graphs, self.fold.train)
        return settings.model_copy(update={"batch_size": size})


@dataclass(frozen=True)
class Trained:
    network: nn.Module  # from a batch to logits; its state dict is all that it has learned
    logits: Tensor | None  # of the validation set; None if it diverged at once
    diverged: bool = False
    curve: list[Row] = field(default_factory=list)
    stopped_after: float | None = None  # epochs, if fewer than planned


@dataclass(frozen=True, kw_only=True)
class Learner:
    """The other keys of its file in conf/model/ are a subclass's further fields."""

    settings: ModelConfig
    training: TrainConfig
    in_workers: ClassVar[bool] = True  # or else its fits share memory, and run in turn

    @property
    def label(self) -> str:
        raise NotImplementedError

    def build(self, schema: Schema) -> nn.Module:
        """Untrained, and ready for a saved state dict."""
        raise NotImplementedError

    def fit(self, context: FitContext) -> Trained:
        raise NotImplementedError

    @property
    def epochs(self) -> int:
        """Of one fit: its cost, for the time left. 0 for what has none."""
        return 0

    @property
    def network_learner(self) -> Any:
        """The learner of the networks that it trains, which may be itself; None if it has none."""
        return None

    @property
    def members(self) -> list[Self]:
        """The learner of each network in `train.ensemble`."""
        return [self] * self.training.ensemble

    def configured(self, config: Config) -> Self:
        """With what it takes from the rest of a run's settings."""
        return self

    def for_examples(self, example: str) -> Self:
        """As it learns examples that are each a "graph" or a "node"."""
        return self

    def restored(self, description: dict[str, Any], origin: str, trust: Trust) -> Self:
        """The inverse of `describe`."""
        return self

    def describe(self) -> dict[str, Any]:
        """The content of architecture.json."""
        return {"model": self.settings.name, "depth": self.settings.layers}

    def check(self, graphs: Graphs) -> list[str]:
        """Refuse data that it cannot learn, and return notes on what it will not use."""
        return []

    def edge_features(self, graphs: Graphs) -> EdgeFeatures:
        return "if named" if self.settings.supports.edge_features else "never"

    def featurizers(self) -> Sequence[Featurizer]:
        return ()

    def with_training(self, **values: Any) -> Self:
        return replace(self, training=self.training.model_copy(update=values))

    @torch.no_grad()
    def logits(self, network: nn.Module, store: GraphStore, indices: Indices) -> Tensor:
        return torch.cat([network(batch) for batch in store.batches(indices, self.training)])


def make_learner(settings: ModelConfig, training: TrainConfig) -> Learner:
    fields = settings.spec
    return resolve(fields.pop(TARGET))(settings=settings, training=training, **fields)
