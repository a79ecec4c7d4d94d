"""All that a run found, and its form in result.json."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from statistics import fmean, pstdev
from typing import Any

from optuna.trial import FrozenTrial

from lrgnn.config import Config, TrainConfig
from lrgnn.data.graphs import Graphs
from lrgnn.models.architectures import describe
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.search.history import SearchResult
from lrgnn.space import Architecture
from lrgnn.training.fit import FitResult

_LIBRARIES = "lrgnn", "torch", "torch-geometric", "pytorch-lightning", "optuna", "scikit-learn"


@dataclass(frozen=True)
class Outcome:
    config: Config
    command_line: str
    graphs: Graphs
    space: LrgnnSpace
    architecture: Architecture
    search: SearchResult | None  # None if the architecture was given
    seconds: Mapping[str, float]
    device: str
    cores: int
    trials: Sequence[FrozenTrial] = ()
    tuned: TrainConfig | None = None  # None if the run ends with its search
    folds: Sequence[FitResult] = ()

    def result(self) -> dict[str, Any]:
        graphs, config = self.graphs, self.config
        candidates = self.search.ranked if self.search else []
        return {
            "dataset": {
                "name": graphs.name,
                "graphs": len(graphs),
                "nodes": graphs.nodes,
                "edges": graphs.edges,
                "classes": graphs.task.classes,
                "fingerprint": graphs.fingerprint(),
            },
            "protocol": config.protocol.name,
            "budget": config.budget,
            "metric": graphs.task.metric,
            "method": self.space.label,
            **self._scores(),
            "seconds": self._seconds(),
            "architecture": describe(self.space, self.architecture),
            "candidates": [
                {
                    "seed": candidate.history,
                    "validation": candidate.validation,
                    "depth": self.space.depth(candidate.architecture),
                }
                for candidate in candidates
            ],
            "trials": [
                {"number": t.number, "state": t.state.name.lower(), "validation": t.value}
                | t.params
                for t in self.trials
            ],
            "seed": config.seed,
            "device": self.device,
            "cores": self.cores,
            "versions": {"python": platform.python_version()}
            | {library: version(library) for library in _LIBRARIES},
            "command": self.command_line,
            "config": config.decisive(),
        }

    def _scores(self) -> dict[str, Any]:
        if self.tuned is None:
            return {}
        folds = self.folds
        return {
            "test": _spread([fold.test or 0.0 for fold in folds]),
            "validation": _spread([max(e["validation_score"] for e in f.curve) for f in folds]),
            # These count with their best epoch before the loss stopped being finite.
            "diverged_folds": [i for i, fold in enumerate(folds) if fold.validation is None],
            "hyperparameters": self.tuned.model_dump(),
            "parameters": folds[0].parameters,
        }

    def _seconds(self) -> dict[str, float | None]:
        histories = self.search.histories if self.search else []
        epochs = [e.metrics["seconds"] for h in histories for e in h if "seconds" in e.metrics]
        stages = {name: self.seconds.get(name, 0.0) for name in ("search", "tune", "evaluate")}
        return {
            **stages,
            "search_epoch": fmean(epochs) if epochs else None,
            "total": sum(stages.values()),
        }


def _spread(scores: list[float]) -> dict[str, Any]:
    return {"mean": fmean(scores), "std": pstdev(scores), "folds": scores}
