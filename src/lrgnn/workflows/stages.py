"""Search, tune, evaluate. Each stage keeps its work on disk and does only what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrgnn.config import Config, TrainConfig
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Protocol
from lrgnn.errors import UserError
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.runtime import derive_seed
from lrgnn.search.differentiable import SUPERNET_EPOCH_COST
from lrgnn.search.history import SearchResult, load_search, save_search
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategies import STRATEGIES
from lrgnn.space import Architecture
from lrgnn.training.fit import Fit, FitResult
from lrgnn.training.tuning import Tuning
from lrgnn.training.workers import Workers

_SURVIVING_TRIALS = 0.4  # a guess at the share that is not pruned, for the time left


@dataclass(frozen=True)
class Stages:
    config: Config
    model: Lrgnn
    graphs: Graphs
    protocol: Protocol
    state: Path
    workers: Workers

    def searched(self) -> SearchResult | None:
        path = self.state / "search.json"
        return load_search(path) if path.exists() else None

    def search(self) -> SearchResult:
        if result := self.searched():
            return result
        config = self.config
        problem = SearchProblem(
            self.state / "search",
            self.model,
            config.search,
            config.train,
            self.graphs,
            self.protocol.search,
            config.seed,
        )
        result = STRATEGIES[config.search.name](problem, self.workers)
        save_search(self.state / "search.json", result)
        return result

    def tuning(self, architecture: Architecture) -> Tuning:
        return Tuning(
            self.state / "tune",
            self.model,
            architecture,
            self.config.tune,
            self.config.train,
            self.graphs,
            [split.fold for split in self.protocol.splits],
            self.config.seed,
        )

    def evaluate(
        self, architecture: Architecture, settings: TrainConfig, only: Sequence[int] | None = None
    ) -> list[FitResult]:
        fits = [
            Fit(
                self.state / "evaluate" / f"fold{index}.json",
                self.model,
                architecture,
                settings,
                self.graphs,
                split.fold,
                derive_seed(self.config.seed, "evaluate", index),
                split.test,
            )
            for index, split in enumerate(self.protocol.splits)
            if only is None or index in only
        ]
        results = self.workers.run(fits)
        if any(result.test is None for result in results):
            raise UserError(f"Training diverged in its first epoch at lr={settings.lr}. Lower it.")
        return results

    def expected_work(self) -> dict[str, float]:
        """For each stage that the command has, in epochs of a derived network."""
        config = self.config
        search, tune = config.search, config.tune
        supernet = SUPERNET_EPOCH_COST * search.epochs if search.trains_supernet else 0
        candidates = search.seeds if search.trains_supernet else search.samples
        each_trial = tune.screen_epochs + _SURVIVING_TRIALS * tune.folds * tune.epochs
        work = {
            "search": candidates * (supernet + search.candidate_epochs),
            "tune": tune.trials * each_trial,
            "evaluate": len(self.protocol.splits) * config.train.epochs,
        }
        stages = {"run": list(work), "finetune": ["tune", "evaluate"]}
        return {stage: work[stage] for stage in stages.get(config.command, [config.command])}
