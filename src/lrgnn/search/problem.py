"""What every strategy is given."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lrgnn.core.errors import UserError
from lrgnn.core.metrics import sign
from lrgnn.core.runtime import derive_seed
from lrgnn.core.space import Architecture
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold
from lrgnn.engine.executor import Executor
from lrgnn.engine.store import Fit
from lrgnn.engine.trainer import TrainerOptions
from lrgnn.learners.networks import SearchedLearner
from lrgnn.options.settings import SearchConfig
from lrgnn.search.history import Candidate


@dataclass(frozen=True)
class SearchProblem:
    """It has no test data. `space`, `settings`, `seed`, `sign` and `score` are public."""

    folder: Path  # for the strategy's own files
    learner: SearchedLearner
    settings: SearchConfig
    graphs: Graphs
    fold: Fold
    seed: int
    executor: Executor
    selection: int = 0  # under protocol=nested, the outer fold
    trainer: TrainerOptions = field(default_factory=TrainerOptions)  # of a supernet

    @property
    def space(self) -> Any:
        return self.learner.space

    @property
    def sign(self) -> int:
        return sign(self.graphs.task.metric)

    def score(self, architectures: Iterable[Mapping[str, str]]) -> list[float | None]:
        """Each one's validation score after a short training, or None if it diverged."""
        checked = [
            self.space.checked(each, "The strategy's architecture") for each in architectures
        ]
        names = {a: hashlib.sha256(repr(a).encode()).hexdigest()[:12] for a in checked}
        results = self.executor.run([self.candidate_fit(f"_{n}", a) for a, n in names.items()])
        scores = {each: result.validation for each, result in zip(names, results, strict=True)}
        return [scores[each] for each in checked]

    def pick(self, found: Sequence[tuple[int, Architecture]]) -> list[Candidate]:
        """Train what each seed found from scratch. A seed that diverged found nothing."""
        fits = [self.candidate_fit(number, each) for number, (_, each) in enumerate(found)]
        return self.ranked(found, [result.validation for result in self.executor.run(fits)])

    def ranked(
        self, found: Sequence[tuple[int, Architecture]], scores: Sequence[float | None]
    ) -> list[Candidate]:
        pairs = zip(found, scores, strict=True)
        candidates = [Candidate(a, score, seed) for (seed, a), score in pairs if score is not None]
        if not candidates:
            raise UserError("Every search seed diverged. Lower search.lr or train.lr.")
        return self.best_first(candidates)

    def best_first(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda candidate: -self.sign * candidate.validation)

    def candidate_fit(self, name: int | str, architecture: Architecture) -> Fit:
        """The short training from scratch by which candidates are compared."""
        learner = self.learner.proposing(architecture)
        return Fit(
            self.folder / f"candidate{name}.json",
            learner.with_training(epochs=self.settings.candidate_epochs),
            self.graphs,
            self.fold,
            derive_seed(self.seed, "candidate"),
        )
