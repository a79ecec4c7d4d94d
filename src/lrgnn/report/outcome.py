"""All that a run found, and its form in result.json."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from itertools import zip_longest
from statistics import fmean, mean, pstdev
from typing import Any

from optuna.trial import FrozenTrial
from scipy import stats

from lrgnn.config.schema import Config
from lrgnn.core.metrics import sign
from lrgnn.core.space import Weights
from lrgnn.data.graphs import Graphs
from lrgnn.report.assessment import assess
from lrgnn.report.leaderboard import Standing, summary
from lrgnn.report.tested import TestedFold
from lrgnn.search.certainty import certainty
from lrgnn.search.history import Epoch, SearchResult, history_rows
from lrgnn.search.strategy import Captions
from lrgnn.train.learner import Learner, Row
from lrgnn.train.store import FitResult

_LIBRARIES = "lrgnn", "torch", "torch-geometric", "pytorch-lightning", "optuna", "scikit-learn"


@dataclass(frozen=True)
class Selected:
    """What one selection of the protocol settled on."""

    learner: Learner
    search: SearchResult | None = None
    trials: Sequence[FrozenTrial] = ()
    chosen_trial: int | None = None

    @property
    def network(self) -> Any:
        """The learner of its networks. In an ensemble it has the architecture that was found."""
        network = self.learner.network_learner
        if self.search and network.needs_search:
            return network.proposing(self.search.architecture)
        return network


@dataclass(frozen=True)
class Outcome:
    config: Config
    command_line: str
    graphs: Graphs
    fixed_splits: str | None  # their digest
    captions: Captions | None  # of the search's pictures
    selected: Sequence[Selected]  # under protocol=nested one for each fold, or else one
    device: str
    cores: int
    seconds: Mapping[str, float] = field(default_factory=dict)
    supernet_parameters: int | None = None
    start: Weights = field(default_factory=dict)  # of the options, before the search
    shared_kinds: Sequence[str] = ()
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    folds: Sequence[FitResult] = ()  # none if the run ends with its search
    tested: Sequence[TestedFold] = ()
    standings: Sequence[Standing] = ()  # of a portfolio, for each split
    stop: BaseException | None = None  # what cut it short, to be raised once all is saved

    @property
    def histories(self) -> list[list[Epoch]]:
        return [history for s in self.selected if s.search for history in s.search.histories]

    def search_series(self) -> dict[str, list[Row]]:
        return {
            f"search_seed{seed}": history_rows(self.selected[0].network.space, seed, history)
            for seed, history in enumerate(self.histories)
        }

    def result(self) -> dict[str, Any]:
        graphs, config = self.graphs, self.config
        choices = [self._describe(each) for each in self.selected]
        return {
            "dataset": graphs.summary(),
            "protocol": config.protocol.name,
            "fixed_splits": self.fixed_splits,
            "budget": config.budget,
            **({"pretrained": True} if config.checkpoint else {}),
            "metric": graphs.task.metric,
            "method": self.selected[0].learner.label,
            **self._scores(),
            **self._standings(),
            "seconds": self._seconds(),
            "depth": round(mean(choice["architecture"]["depth"] for choice in choices), 1),
            **choices[0],
            "supernet_parameters": self.supernet_parameters,
            "outer_folds": choices if len(choices) > 1 else [],
            "seed": config.seed,
            "device": self.device,
            "cores": self.cores,
            "versions": {"python": platform.python_version()}
            | {library: _version(library) for library in _LIBRARIES},
            "command": self.command_line,
            "config": config.decisive(),
        }

    def _describe(self, choice: Selected) -> dict[str, Any]:
        learner = choice.learner
        hyperparameters = (
            learner.hyperparameters(self.config.tune, self.graphs.task) if self.folds else {}
        )
        audit = choice.search.audit if choice.search else []
        return {
            "architecture": learner.describe(),
            "hyperparameters": hyperparameters,
            **_contest(choice, sign(self.graphs.task.metric)),
            "audit": audit,
            "rank_correlation": _rank_correlation(audit),
            "candidates": [
                {
                    "seed": candidate.history,
                    "validation": candidate.validation,
                    "parameters": candidate.parameters,
                    **({"recipe": candidate.recipe["name"]} if candidate.recipe else {}),
                    "depth": choice.network.proposing(candidate.architecture).describe()["depth"],
                }
                for candidate in (choice.search.ranked if choice.search else [])
            ],
            "trials": [
                {"number": t.number, "state": t.state.name.lower(), "validation": t.value}
                | t.params
                | {"chosen": t.number == choice.chosen_trial}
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
            "assessment": assess(self.tested) if len(self.tested) == len(folds) else None,
            "members": [_spread(list(m)) for m in zip(*(f.members for f in folds), strict=True)],
            "validation": _spread(validation),
            "diverged_folds": [
                i for i, f in enumerate(folds) if f.validation is None or f.member_diverged
            ],
            "stopped_after": [fold.stopped_after for fold in folds],
            "parameters": folds[0].parameters,
            "distance": fmean(distances) if distances else None,
            "influence": [
                fmean(each) for each in zip_longest(*(f.influence for f in folds), fillvalue=0)
            ],
        }

    def _standings(self) -> dict[str, Any]:
        if not self.standings:
            return {}
        found = summary(self.standings, self.tested, self.config.coverage)
        return found | {"time_limit": self.config.time_limit, "stopped": self.stop is not None}

    def _seconds(self) -> dict[str, float | None]:
        timed = [epoch.metrics for history in self.histories for epoch in history]
        epochs = [metrics["seconds"] for metrics in timed if "seconds" in metrics]
        stages = {name: self.seconds.get(name, 0.0) for name in ("search", "tune", "evaluate")}
        return {
            **stages,
            "search_epoch": fmean(epochs) if epochs else None,
            "total": sum(self.seconds.values()),  # with loading, reading and reporting
        }


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # lrgnn itself, run from a checkout
        return "not installed"


def _contest(choice: Selected, sign: int) -> dict[str, Any]:
    if (search := choice.search) is None:
        return {"incumbents": {}, "winner": None, "adopted": None, "certainty": None}
    scores = {"search": search.ranked[0].validation} | search.incumbents
    signed = {name: sign * score for name, score in scores.items() if score is not None}
    return {
        "incumbents": search.incumbents,
        "winner": max(signed, key=signed.__getitem__) if search.incumbents else None,
        "adopted": search.adopted and search.adopted[0],
        # A recipe wins or loses whole, so its decisions have no certainty of their own.
        "certainty": None if search.ranked[0].recipe else certainty(choice.network.space, search),
    }


def _rank_correlation(pairs: Sequence[Sequence[float]]) -> float | None:
    columns = list(zip(*pairs, strict=True))
    if not columns or any(len(set(column)) < 2 for column in columns):
        return None
    return float(stats.spearmanr(*columns).statistic)


def _spread(scores: list[float]) -> dict[str, Any]:
    return {"mean": fmean(scores), "std": pstdev(scores), "folds": scores}
