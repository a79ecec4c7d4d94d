"""Choose a learner's hyperparameters on validation folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from optuna.trial import FrozenTrial

from lrgnn.config.settings import TuneConfig
from lrgnn.core.metrics import standard_error
from lrgnn.core.runtime import derive_seed
from lrgnn.core.specs import names_in
from lrgnn.core.trust import Trust
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold
from lrgnn.train.learner import Learner
from lrgnn.train.networks import NetworkLearner
from lrgnn.train.store import Fit
from lrgnn.train.study import Study

_EARLY_FOLDS = 2  # a trial on more folds than this can be pruned after these


@dataclass(frozen=True)
class Tuning:
    """Optuna's trials over the ranges of `tune.*`, which begin as the paper's Table 4."""

    folder: Path
    learner: NetworkLearner  # Its own settings are the first trial.
    settings: TuneConfig
    graphs: Graphs
    folds: Sequence[Fold]
    seed: int

    @cached_property
    def study(self) -> Study:
        settings, distributions = self.settings, self.learner.distributions(self.settings)
        folds = min(settings.folds, len(self.folds))
        ladder = [
            (min(settings.screen_epochs, settings.epochs), 1),
            (settings.epochs, min(_EARLY_FOLDS, folds)),
            (settings.epochs, folds),
        ][0 if settings.prune else -1 :]
        first = [{name: getattr(self.learner.training, name) for name in distributions}]
        if settings.try_widest and max(settings.hidden) > self.learner.training.hidden:
            first.append(first[0] | {"hidden": max(settings.hidden)})
        return Study(
            self.folder,
            settings.trials,
            derive_seed(self.seed, "tune"),
            distributions,
            rungs=[partial(self._fits, *rung) for rung in dict.fromkeys(ladder)],
            first=first,
            sign=self.graphs.task.sign,
        )

    def best(self) -> Learner:
        return self._learner(trial) if (trial := self.best_trial()) else self.learner

    def best_trial(self) -> FrozenTrial | None:
        """The first trial, unless another beats it by the margin on the same folds."""
        if not self.study.trials:
            return None
        best, *others = self.study.ranked_trials()
        if first := next((trial for trial in others if trial.number == 0), None):
            examples = sum(len(fold.validation) for fold in self.folds[: self.settings.folds])
            noise = standard_error(self.graphs.task.metric, first.values[0], examples)
            if abs(best.values[0] - first.values[0]) < self.settings.margin * noise:
                best = first
        return best

    def _learner(self, trial: FrozenTrial) -> Learner:
        own = self.learner.training  # Its values may be classes, which the journal only names.
        offered = self.learner.distributions(self.settings)
        allowed = frozenset(getattr(offered.get("optimizer"), "choices", ()))
        Trust(typed=allowed).check(names_in(trial.params), f"The journal in {self.folder}")
        return self.learner.with_training(
            **{k: v for k, v in trial.params.items() if v != getattr(own, k)}
        )

    def _fits(self, epochs: int, folds: int, trial: FrozenTrial) -> list[Fit]:
        return [
            Fit(
                self.folder / f"trial{trial.number}-fold{index}-epochs{epochs}.json",
                self._learner(trial).with_training(epochs=epochs),
                self.graphs,
                fold,
                derive_seed(self.seed, "tune", index),
            )
            for index, fold in enumerate(self.folds[:folds])
        ]
