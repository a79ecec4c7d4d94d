"""What every strategy is given."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from lrgnn.config.settings import SearchConfig
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed
from lrgnn.core.space import Architecture
from lrgnn.data.batching import batch_size
from lrgnn.data.graphs import Graphs, Schema
from lrgnn.data.splits import Fold, with_further_folds
from lrgnn.nas.history import Candidate
from lrgnn.train.executor import Executor
from lrgnn.train.learner import Learner
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.store import Fit
from lrgnn.train.trainer import TrainerOptions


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
    typed: Collection[str] = ()  # the keys that the user set, which a recipe must leave alone

    @property
    def space(self) -> Any:
        return self.learner.space

    @property
    def result_file(self) -> Path:
        return self.folder.with_suffix(".json")

    @property
    def sign(self) -> int:
        return self.graphs.task.sign

    @cached_property
    def folds(self) -> list[Fold]:
        return with_further_folds(self.graphs, self.fold, self.settings.folds)

    @cached_property
    def passes(self) -> float:
        """Over the training set, in an epoch of at least `search.min_steps` steps."""
        size = batch_size(self.learner.training, self.graphs, self.fold.train)
        steps = math.ceil(len(self.fold.train) / size)
        return max(1, self.settings.min_steps / steps)

    @property
    def candidate_epochs(self) -> int:
        is_one_graph = len(self.graphs.sizes) == 1  # Its budgets count on few steps in an epoch.
        return round(self.settings.candidate_epochs * (1 if is_one_graph else self.passes))

    @property
    def candidate_work(self) -> int:
        return self.candidate_epochs * len(self.folds)

    @property
    def supernet_graphs(self) -> Graphs:
        """With what the learner computes for nodes. Its side inputs would only distract."""
        for_nodes = [each for each in self.learner.featurizers() if each.gives == "node"]
        return self.graphs.featurized(for_nodes, self.fold.train)

    @cached_property
    def _schema(self) -> Schema:
        return self.graphs.featurized(self.learner.featurizers(), self.fold.train).schema

    def parameters(self, learner: Any) -> int:
        # Outside ops are sized by a trial, which the meta device cannot run.
        with torch.device("cpu" if self.space.has_own_ops else "meta"):
            return learner.sized(self._schema).parameters(self._schema)

    def learner_of(self, candidate: Candidate) -> SearchedLearner:
        return self.learner.proposing(candidate.architecture).with_recipe(candidate.recipe)

    def is_within_limit(self, learner: Learner) -> bool:
        limit = self.settings.max_parameters
        return limit is None or self.parameters(learner) <= limit

    def within_limit(
        self, architecture: Architecture, learner: SearchedLearner | None = None
    ) -> Architecture:
        """Change one decision at a time until the network has at most `search.max_parameters`.

        Each step takes the mildest change that is enough, or else the one that saves most.
        """
        limit, base = self.settings.max_parameters, learner or self.learner
        while limit and (size := self.parameters(base.proposing(architecture))) > limit:
            changed = dict.fromkeys(
                self.space.derive(self.space.shares([{**architecture, decision.name: option}]))
                for decision in self.space.at_stake(architecture)
                for option in decision.options
            )
            changed |= dict.fromkeys(self.space.shortened(architecture))
            sizes = {each: self.parameters(base.proposing(each)) for each in changed}
            enough = [each for each in sizes if sizes[each] <= limit]
            architecture = (
                max(enough, key=sizes.__getitem__) if enough else min(sizes, key=sizes.__getitem__)
            )
            if sizes[architecture] >= size:
                raise UserError(
                    f"search.max_parameters={limit} is too few: the smallest network found has "
                    f"{size:,} at hidden size {base.training.hidden}. Lower train.hidden."
                )
        return architecture

    def score(self, architectures: Iterable[Mapping[str, str]]) -> list[float | None]:
        """Each one's validation score after a short training, or None if it diverged."""
        checked = [
            self.space.checked(each, "The strategy's architecture") for each in architectures
        ]
        names = {a: hashlib.sha256(repr(a).encode()).hexdigest()[:12] for a in checked}
        scored = self.score_named({f"_{n}": self.learner.proposing(a) for a, n in names.items()})
        return [scored[f"_{names[each]}"] for each in checked]

    def score_named(self, learners: Mapping[str, Learner]) -> dict[str, float | None]:
        fits = {name: self.candidate_fits(name, each) for name, each in learners.items()}
        self.executor.run([fit for each in fits.values() for fit in each])
        scores = {n: [r.validation for r in self.executor.run(each)] for n, each in fits.items()}
        return {
            n: None if None in s else fmean(each or 0.0 for each in s) for n, s in scores.items()
        }

    def pick(self, found: Sequence[tuple[int, Architecture]]) -> list[Candidate]:
        """Train what each seed found from scratch. A seed that diverged found nothing."""
        found = [(seed, self.within_limit(each)) for seed, each in found]
        learners = {str(n): self.learner.proposing(each) for n, (_, each) in enumerate(found)}
        return self.ranked(found, list(self.score_named(learners).values()))

    def audit(self, claims: Mapping[Architecture, float]) -> list[tuple[float, float]]:
        """What the search says of each, beside its score when it is trained anew."""
        anew = self.score_named(
            {f"_audit{n}": self.learner.proposing(a) for n, a in enumerate(claims)}
        )
        pairs = zip(claims.values(), anew.values(), strict=True)
        return [(claim, score) for claim, score in pairs if score is not None]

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

    def candidate_fits(self, name: int | str, learner: Learner) -> list[Fit]:
        """The short trainings from scratch by which candidates are compared."""
        return [
            Fit(
                self.folder
                / (f"candidate{name}-fold{number}.json" if number else f"candidate{name}.json"),
                learner.with_training(epochs=self.candidate_epochs),
                self.graphs,
                fold,
                derive_seed(self.seed, "candidate") + number,
            )
            for number, fold in enumerate(self.folds)
        ]
