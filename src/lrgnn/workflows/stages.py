"""Search, tune, evaluate. Each stage keeps its work on disk and does only what is missing.

Search and tuning happen once for each selection of the protocol, which is passed by its number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lrgnn.config import Config
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Selection, Split
from lrgnn.errors import UserError
from lrgnn.models.baselines import Baseline
from lrgnn.models.catalogue import Model
from lrgnn.runtime import derive_seed
from lrgnn.search.history import SearchResult, load_search, save_search
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategies import STRATEGIES
from lrgnn.settings import TrainConfig
from lrgnn.space import Architecture
from lrgnn.training.ensemble import combine
from lrgnn.training.fit import Fit, FitResult
from lrgnn.training.kernel_fit import KernelFits
from lrgnn.training.tuning import Tuning
from lrgnn.training.workers import Workers

_SURVIVING_TRIALS = 0.4  # a guess at the share that is not pruned, for the time left


@dataclass(frozen=True)
class Stages:
    config: Config
    model: Model
    given: Architecture | None  # takes the place of a search
    graphs: Graphs
    protocol: Sequence[Selection]
    state: Path
    workers: Workers

    @property
    def splits(self) -> Mapping[int, Split]:
        return {n: split for selection in self.protocol for n, split in selection.splits.items()}

    @cached_property
    def fitted(self) -> list[Graphs]:
        """For each selection. The paper's protocol has no graphs that only test."""
        if self.config.protocol.name == "paper":
            return [self.graphs.fitted_on(np.arange(len(self.graphs)))]
        return [self.graphs.fitted_on(selection.search.train) for selection in self.protocol]

    @property
    def weights(self) -> list[Path]:
        """Those of the networks that the first split tested."""
        names = (_fit_name(0, member) for member in range(self.config.train.ensemble))
        return [self.state / "evaluate" / f"{name}.safetensors" for name in names]

    def _problem(self, selection: int) -> SearchProblem:
        assert not isinstance(self.model, Baseline)  # whose architecture is given
        return SearchProblem(
            self._folder("search", selection),
            self.model,
            self.config.search,
            self.config.train,
            self.fitted[selection],
            self.protocol[selection].search,
            self.config.seed,
            selection,
        )

    def search(self, selection: int) -> SearchResult:
        problem = self._problem(selection)
        if not (saved := problem.folder.with_suffix(".json")).exists():
            save_search(saved, STRATEGIES[problem.settings.name](problem, self.workers))
        return load_search(saved)

    def architecture(self, selection: int) -> Architecture:
        if self.given is not None:
            return self.given
        if not (saved := self._folder("search", selection).with_suffix(".json")).exists():
            raise UserError(f"{self.config.out} has no architecture yet. Run command=search first.")
        return load_search(saved).ranked[0].architecture

    def tuning(self, selection: int) -> Tuning:
        return Tuning(
            self._folder("tune", selection),
            self.model,
            self.architecture(selection),
            self.config.tune,
            self.config.train,
            self.fitted[selection],
            self.protocol[selection].tuning,
            self.config.seed,
        )

    def tuned(self, selection: int) -> TrainConfig:
        tuning = self.tuning(selection)
        if len(tuning.study.finished_trials()) < self.config.tune.trials:
            raise UserError(
                f"The tuning in {self.config.out} is not finished. "
                "Run command=tune first, with each worker= that has started."
            )
        return tuning.best()

    def evaluate(self, only: int | None = None) -> list[FitResult]:
        config, folder = self.config, self.state / "evaluate"
        if not config.trains_network:
            data = self.fitted[0], list(self.splits.values()), self.weights[0]
            job = KernelFits(folder / "kernel.json", config.model.layers or 0, *data)
            return self.workers.run([job])[0]
        ensembles = [
            members
            for selection in range(len(self.protocol))
            for number, members in self.ensembles(selection).items()
            if only in (None, number)
        ]
        results = self.workers.run([fit for members in ensembles for fit in members])
        if any(result.test is None for result in results):
            raise UserError("Training diverged in its first epoch. Lower train.lr and tune.lr.")
        return [combine(members, self.workers.run(members)) for members in ensembles]

    def ensembles(self, selection: int) -> dict[int, list[Fit]]:
        """Each split's fits. The first is the same whatever the size of the ensemble."""
        choice = self.architecture(selection), self.tuned(selection), self.fitted[selection]

        def fit(number: int, split: Split, member: int) -> Fit:
            path = self.state / "evaluate" / f"{_fit_name(number, member)}.json"
            seed = derive_seed(self.config.seed, "evaluate", number) + member
            weights = self.weights[member] if number == 0 else None
            return Fit(path, self.model, *choice, split.fold, seed, split.test, weights)

        return {
            number: [fit(number, split, member) for member in range(self.config.train.ensemble)]
            for number, split in self.protocol[selection].splits.items()
        }

    def expected_work(self) -> dict[str, float]:
        """For each stage, in epochs of a derived network; 0 if the command does not have it."""
        config = self.config
        search, tune = config.search, config.tune
        supernets = fits = search.seeds
        if search.name == "evolution":
            fits = search.seeds * search.finalists + search.audit
        elif not search.trains_supernet:
            supernets, fits = 0, search.samples
        searches = [
            supernets * sum(self._problem(index).supernet_work()) + fits * search.candidate_epochs
            for index in range(len(self.protocol) if self.given is None else 0)
        ]
        folds = sum(min(tune.folds, len(selection.tuning)) for selection in self.protocol)
        screening = len(self.protocol) * tune.screen_epochs
        work = {
            "search": sum(searches),
            "tune": tune.trials * (screening + _SURVIVING_TRIALS * folds * tune.epochs),
            "evaluate": len(self.splits) * config.train.ensemble * config.train.epochs,
        }
        return {config.command: work[config.command]} if config.command in work else work

    def _folder(self, stage: str, selection: int) -> Path:
        folder = self.state / stage
        return folder / f"outer{selection}" if len(self.protocol) > 1 else folder


def _fit_name(split: int, member: int) -> str:
    return f"fold{split}" + (f"-member{member}" if member else "")
