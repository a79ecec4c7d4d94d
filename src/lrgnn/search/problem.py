"""What every strategy is given."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold
from lrgnn.models.catalogue import Searched
from lrgnn.runtime import derive_seed
from lrgnn.search.history import Candidate
from lrgnn.settings import SearchConfig, TrainConfig, sign
from lrgnn.space import Architecture
from lrgnn.training.fit import Fit

# Roughly, in training steps of a derived network.
_MIXED_STEP, _SCORING_STEP = 3, 0.3
MAX_VALIDATION = 10_000  # examples that score each architecture with shared weights


@dataclass(frozen=True)
class SearchProblem:
    folder: Path  # for the strategy's own files
    model: Searched
    settings: SearchConfig
    training: TrainConfig
    graphs: Graphs
    fold: Fold
    seed: int
    selection: int = 0  # under protocol=nested, the outer fold

    @property
    def sign(self) -> int:
        return sign(self.graphs.task.metric)

    def best_first(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda candidate: -self.sign * candidate.validation)

    def supernet_work(self) -> list[float]:
        """For the time left: each epoch, then each round, in epochs of a derived network."""
        settings = self.settings
        if settings.name != "evolution":
            return [_MIXED_STEP] * settings.epochs
        sizes = len(self.fold.train), min(len(self.fold.validation), MAX_VALIDATION)
        steps, scoring = (math.ceil(size / settings.batch_size) for size in sizes)
        epochs = [settings.paths * (settings.steps or steps) / steps] * settings.epochs
        rounds = settings.population, *[settings.parents] * settings.rounds
        return epochs + [count * _SCORING_STEP * scoring / steps for count in rounds]

    def candidate_fit(self, name: int | str, architecture: Architecture) -> Fit:
        """The short training from scratch by which candidates are compared."""
        return Fit(
            self.folder / f"candidate{name}.json",
            self.model,
            architecture,
            self.training.model_copy(update={"epochs": self.settings.candidate_epochs}),
            self.graphs,
            self.fold,
            derive_seed(self.seed, "candidate"),
        )
