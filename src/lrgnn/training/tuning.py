"""Choose a network's hyperparameters from the paper's Table 4, or a baseline's from Table 5."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial

from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold
from lrgnn.models.catalogue import Model
from lrgnn.runtime import derive_seed
from lrgnn.settings import TrainConfig, TuneConfig, sign
from lrgnn.space import Architecture
from lrgnn.training.fit import Fit
from lrgnn.training.study import Study

_EARLY_FOLDS = 2  # a trial on more folds than this can be pruned after these


@dataclass(frozen=True)
class Tuning:
    folder: Path
    model: Model
    architecture: Architecture
    settings: TuneConfig
    defaults: TrainConfig
    graphs: Graphs
    folds: Sequence[Fold]
    seed: int

    @cached_property
    def study(self) -> Study:
        settings, defaults = self.settings, self.defaults
        # The first trial is `defaults`, so the ranges stretch to hold them.
        distributions = {
            "hidden": _options(settings.hidden, defaults.hidden),
            "dropout": _options(settings.dropout, defaults.dropout),
            "optimizer": _options(settings.optimizer, defaults.optimizer),
            "lr": _range(settings.lr, defaults.lr, log=True),
            "weight_decay": _range(settings.weight_decay, defaults.weight_decay, log=False),
        }
        if settings.pooling:
            distributions["pooling"] = _options(settings.pooling, defaults.pooling)
        if (rates := settings.colour_dropout) and self.model.settings.colours:
            distributions["colour_dropout"] = _options(rates, defaults.colour_dropout)
        folds = min(settings.folds, len(self.folds))
        ladder = [
            (min(settings.screen_epochs, settings.epochs), 1),
            (settings.epochs, min(_EARLY_FOLDS, folds)),
            (settings.epochs, folds),
        ]
        return Study(
            self.folder,
            settings.trials,
            derive_seed(self.seed, "tune"),
            distributions,
            rungs=[partial(self._fits, *rung) for rung in dict.fromkeys(ladder)],
            first={name: getattr(defaults, name) for name in distributions},
            sign=sign(self.graphs.task.metric),
        )

    def best(self) -> TrainConfig:
        if not self.settings.trials:
            return self.defaults
        return self.defaults.model_copy(update=self.study.ranked_trials()[0].params)

    def _fits(self, epochs: int, folds: int, trial: FrozenTrial) -> list[Fit]:
        settings = self.defaults.model_copy(update=trial.params | {"epochs": epochs})
        return [
            Fit(
                self.folder / f"trial{trial.number}-fold{index}-epochs{epochs}.json",
                self.model,
                self.architecture,
                settings,
                self.graphs,
                fold,
                derive_seed(self.seed, "tune", index),
            )
            for index, fold in enumerate(self.folds[:folds])
        ]


def _options(options: Sequence[Any], default: Any) -> CategoricalDistribution:
    return CategoricalDistribution(sorted({*options, default}))


def _range(bounds: tuple[float, float], default: float, log: bool) -> FloatDistribution:
    return FloatDistribution(min(*bounds, default), max(*bounds, default), log=log)
