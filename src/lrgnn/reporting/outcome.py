"""All that a run found, and its form in result.json."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from statistics import fmean, mean, pstdev
from typing import Any

import torch
from optuna.trial import FrozenTrial
from scipy import stats

from lrgnn.config import Config
from lrgnn.data.graphs import Graphs
from lrgnn.models.baselines import Baseline
from lrgnn.models.catalogue import Model
from lrgnn.search.history import Epoch, SearchResult
from lrgnn.settings import TrainConfig, sign
from lrgnn.space import Architecture
from lrgnn.training.fit import FitResult

_LIBRARIES = "lrgnn", "torch", "torch-geometric", "pytorch-lightning", "optuna", "scikit-learn"
# Settings that are worth a mention only at other values.
_UNUSED = {"label_smoothing": 0, "consistency": 0, "ensemble": 1}


@dataclass(frozen=True)
class Choice:
    """What one selection of the protocol settled on."""

    architecture: Architecture
    search: SearchResult | None = None
    trials: Sequence[FrozenTrial] = ()
    tuned: TrainConfig | None = None


@dataclass(frozen=True)
class Outcome:
    config: Config
    command_line: str
    graphs: Graphs
    fixed_splits: str | None  # their digest
    model: Model
    choices: Sequence[Choice]  # under protocol=nested one for each fold, or else one
    seconds: Mapping[str, float]
    device: str
    cores: int
    folds: Sequence[FitResult] = ()  # none if the run ends with its search

    @property
    def histories(self) -> list[list[Epoch]]:
        return [history for c in self.choices if c.search for history in c.search.histories]

    def result(self) -> dict[str, Any]:
        graphs, config = self.graphs, self.config
        choices = [self._describe(choice) for choice in self.choices]
        return {
            "dataset": graphs.summary(),
            "protocol": config.protocol.name,
            "fixed_splits": self.fixed_splits,
            "budget": config.budget,
            "metric": graphs.task.metric,
            "method": self.model.label,
            **self._scores(),
            "seconds": self._seconds(),
            "depth": round(mean(choice["architecture"]["depth"] for choice in choices), 1),
            **choices[0],
            "supernet_parameters": self._supernet_parameters(),
            "outer_folds": choices if len(choices) > 1 else [],
            "seed": config.seed,
            "device": self.device,
            "cores": self.cores,
            "versions": {"python": platform.python_version()}
            | {library: version(library) for library in _LIBRARIES},
            "command": self.command_line,
            "config": config.decisive(),
        }

    def _describe(self, choice: Choice) -> dict[str, Any]:
        hyperparameters = choice.tuned.model_dump() if choice.tuned else {}
        if not self.config.tune.pooling:
            hyperparameters.pop("pooling", None)
        if self.config.model.name == "autoattend":  # It has no batch norm.
            hyperparameters.pop("norm_statistics", None)
        if not self.config.model.colours:
            hyperparameters.pop("colour_dropout", None)
        if self.graphs.task.kind != "classification":
            hyperparameters.pop("label_smoothing", None)
        hyperparameters = {k: v for k, v in hyperparameters.items() if v != _UNUSED.get(k)}
        audit = choice.search.audit if choice.search else []
        return {
            "architecture": self.model.describe(choice.architecture),
            "hyperparameters": hyperparameters,
            "audit": audit,
            "rank_correlation": _rank_correlation(audit),
            "candidates": [
                {
                    "seed": candidate.history,
                    "validation": candidate.validation,
                    "depth": self.model.describe(candidate.architecture)["depth"],
                }
                for candidate in (choice.search.ranked if choice.search else [])
            ],
            "trials": [
                {"number": t.number, "state": t.state.name.lower(), "validation": t.value}
                | t.params
                for t in choice.trials
            ],
        }

    def _scores(self) -> dict[str, Any]:
        if not (folds := self.folds):
            return {}
        # A fold that diverged counts with its best epoch until then.
        best = max if sign(self.graphs.task.metric) > 0 else min
        validation = [
            best(e["validation_score"] for e in f.curve) if f.validation is None else f.validation
            for f in folds
        ]
        distances = [fold.distance for fold in folds if fold.distance is not None]
        return {
            "test": _spread([fold.test or 0.0 for fold in folds]),
            "members": [_spread(list(m)) for m in zip(*(f.members for f in folds), strict=True)],
            "validation": _spread(validation),
            "diverged_folds": [
                i for i, f in enumerate(folds) if f.validation is None or f.member_diverged
            ],
            "parameters": folds[0].parameters,
            "distance": fmean(distances) if distances else None,
        }

    def _supernet_parameters(self) -> int | None:
        search = self.config.search
        if isinstance(self.model, Baseline) or not (self.histories and search.trains_supernet):
            return None
        with torch.device("meta"):
            supernet = self.model.network(self.graphs.schema, search.hidden, search.dropout)
        return sum(parameter.numel() for parameter in supernet.parameters())

    def _seconds(self) -> dict[str, float | None]:
        timed = [epoch.metrics for history in self.histories for epoch in history]
        epochs = [metrics["seconds"] for metrics in timed if "seconds" in metrics]
        stages = {name: self.seconds.get(name, 0.0) for name in ("search", "tune", "evaluate")}
        return {
            **stages,
            "search_epoch": fmean(epochs) if epochs else None,
            "total": sum(stages.values()),
        }


def _rank_correlation(pairs: Sequence[Sequence[float]]) -> float | None:
    columns = list(zip(*pairs, strict=True))
    if not columns or any(len(set(column)) < 2 for column in columns):
        return None
    return float(stats.spearmanr(*columns).statistic)


def _spread(scores: list[float]) -> dict[str, Any]:
    return {"mean": fmean(scores), "std": pstdev(scores), "folds": scores}
