"""A supernet after its search: scoring architectures with its weights, and its file."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lrgnn.config.settings import ModelConfig, TrainConfig
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture, SearchSpace, Weights
from lrgnn.core.task import Task
from lrgnn.core.tensors import save_tensors
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.nn.norm import set_momentum
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.saved import adapter

Choices = Mapping[str, str | Collection[str]]


class TrainedSupernet:
    """A supernet with the weights that its search left, and that search's validation examples.

    Attributes:
        weights: For each decision, its options' probabilities.
        sign: 1 if higher scores are better, or -1.
    """

    def __init__(
        self,
        network: Any,
        space: SearchSpace,
        weights: Weights,
        task: Task,
        batches: Sequence[Batch],
    ) -> None:
        self.network, self.space, self.batches = network.eval(), space, batches
        self.weights, self.task, self.sign = weights or space.shares([]), task, task.sign
        set_momentum(network, 1.0)  # No stored statistics fit every architecture.

    def score(self, architecture: Choices) -> float:
        """The validation score with inherited weights.

        A decision that `architecture` leaves out stays mixed by `weights`. One that it gives a
        list of options is mixed over those.
        """
        return (self.loss_and_score(architecture) or (math.inf, -self.sign * math.inf))[1]

    @torch.no_grad()
    def loss_and_score(self, architecture: Choices) -> tuple[float, float] | None:
        """None if they are not finite."""
        allowed = self._allowed(architecture)
        chosen = {name: options[0] for name, options in allowed.items() if len(options) == 1}
        if not any(d.name not in chosen and d.applies(chosen) for d in self.space.decisions):
            outputs = list(map(self.network.along(chosen), self.batches))
        elif any(decision.when for decision in self.space.decisions):
            raise UserError(f"{self.space.label} cannot mix options: give every decision.")
        else:
            mixture = {name: self._mixed(name, options) for name, options in allowed.items()}
            outputs = [self.network(batch, mixture) for batch in self.batches]
        logits, targets = torch.cat(outputs).cpu(), torch.cat([b.targets for b in self.batches])
        loss = float(self.task.loss(logits, targets.cpu()))
        return (loss, self.task.score(logits, targets.cpu())) if math.isfinite(loss) else None

    def completed(self, architecture: Choices) -> Architecture:
        """With the heaviest option wherever it names no single one, and its output connected."""
        allowed = self._allowed(architecture)
        return self.space.derive(
            {
                name: {option: w + 2 * (option in allowed[name]) for option, w in options.items()}
                for name, options in self.weights.items()
            }
        )

    def _allowed(self, architecture: Choices) -> dict[str, list[str]]:
        given: Any = architecture.get("decisions", architecture)  # as in architecture.json
        allowed = {name: list(options) for name, options in self.weights.items()}
        for name, options in given.items():
            if name not in allowed:
                raise UserError(f"{self.space.label} has no decision {name}.")
            options = [options] if isinstance(options, str) else list(options)
            if not options or not {*options} <= {*allowed[name]}:
                raise UserError(f"{name} is {given[name]}, and takes {', '.join(allowed[name])}.")
            allowed[name] = options
        return allowed

    def _mixed(self, decision: str, options: list[str]) -> dict[str, Any]:
        shares = self.batches[0].x.new_tensor([self.weights[decision][o] + 1e-12 for o in options])
        return dict(zip(options, shares / shares.sum() if options[1:] else [None], strict=True))


@dataclass(frozen=True)
class SupernetHeader:
    """What rebuilds it, beside the space in the run's settings."""

    model: ModelConfig
    training: TrainConfig
    schema: Schema
    weights: dict[str, dict[str, float]]
    batches: int
    spared_columns: int


def save_supernet(
    path: Path, supernet: TrainedSupernet, learner: SearchedLearner, schema: Schema
) -> None:
    tensors = {f"network.{name}": each for name, each in supernet.network.state_dict().items()}
    for number, batch in enumerate(supernet.batches):
        fields = {name: each for name, each in vars(batch).items() if torch.is_tensor(each)}
        tensors |= {f"batch{number}.{name}": each for name, each in fields.items()}
        tensors |= {f"blocks{number}.{name}": each for name, each in batch.blocks.items()}
    weights = {name: dict(options) for name, options in supernet.weights.items()}
    sizes = len(supernet.batches), supernet.batches[0].spared_columns
    header = SupernetHeader(learner.settings, learner.training, schema, weights, *sizes)
    save_tensors(path, tensors, {"header": adapter(SupernetHeader).dump_json(header).decode()})
