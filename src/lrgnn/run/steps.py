"""A plan is a list of steps. Each keeps its work on disk and does only what is missing."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.files import MODEL
from lrgnn.core.words import counted
from lrgnn.models.saved import Description, joined_weights, save_model
from lrgnn.report.outcome import Outcome, Selected
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import repetition
from lrgnn.run.setup import Setup
from lrgnn.search import baselines
from lrgnn.search.history import SearchResult, load_search, save_search
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategy import Strategy
from lrgnn.train.store import Fit, ensemble_logits, ensemble_result

_SURVIVING_TRIALS = 0.4  # a guess at the share that is not pruned, for the time left


@dataclass(frozen=True)
class Step:
    setup: Setup
    name: ClassVar[str]
    finds_architecture: ClassVar[bool] = False

    def in_words(self) -> str:
        raise NotImplementedError

    def work(self) -> float:
        """For the time left, in epochs of a derived network."""
        raise NotImplementedError

    def run(self, outcome: Outcome) -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True)
class Search(Step):
    strategy: Strategy
    name = "search"
    finds_architecture = True

    def in_words(self) -> str:
        search, label = self.setup.config.search, self.setup.learner.label
        return f"{search.name} search of {label} ({self.strategy.effort(search)})"

    def work(self) -> float:
        problems = map(self.setup.problem, self.setup.selections)
        return sum(self.strategy.work(each) + baselines.work(each) for each in problems)

    def run(self, outcome: Outcome) -> Outcome:
        selected = []
        for selection in self.setup.selections:
            problem = self.setup.problem(selection)
            search = search_once(self.strategy, problem)
            selected.append(Selected(self.setup.searched(selection), search))
        parameters = self.strategy.supernet_parameters(problem)
        return replace(outcome, selected=selected, supernet_parameters=parameters)


@dataclass(frozen=True)
class Tune(Step):
    worker: int | None = None  # of a study that is spread over several jobs
    name = "tune"

    def in_words(self) -> str:
        trials = counted(self.setup.config.tune.trials, "tuning trial")
        return trials + " (all of it for each fold)" * (len(self.setup.protocol) > 1)

    def work(self) -> float:
        tune, protocol = self.setup.config.tune, self.setup.protocol
        folds = sum(min(tune.folds, len(self.setup.tuning_folds(n))) for n in self.setup.selections)
        screening = len(protocol) * tune.screen_epochs
        return tune.trials * (screening + _SURVIVING_TRIALS * folds * tune.epochs)

    def run(self, outcome: Outcome) -> Outcome:
        tunings = [self.setup.tuning(selection) for selection in self.setup.selections]
        for tuning in tunings:
            tuning.study.run(self.setup.executor, self.worker)
        if self.worker is not None:
            return outcome
        selected = [
            replace(
                each,
                learner=tuning.best(),
                trials=tuning.study.finished_trials(),
                chosen_trial=trial.number if (trial := tuning.best_trial()) else None,
            )
            for each, tuning in zip(outcome.selected, tunings, strict=True)
        ]
        return replace(outcome, selected=selected)


@dataclass(frozen=True)
class Evaluate(Step):
    only: int | None = None  # the one fold of a job among several
    name = "evaluate"

    def in_words(self) -> str:
        config, epochs = self.setup.config, self.setup.learner.epochs
        factors = [counted(len(self.setup.splits), repetition(config.protocol.name))]
        factors += [counted(epochs, "epoch")] * (epochs > 0)
        return " x ".join(
            factors + [f"{config.train.ensemble} networks"] * (config.train.ensemble > 1)
        )

    def work(self) -> float:
        folds = len(self.setup.splits) if self.only is None else 1
        return folds * self.setup.config.train.ensemble * self.setup.learner.epochs

    def run(self, outcome: Outcome) -> Outcome:
        config, tested = self.setup.config, self.setup.tested()
        for fit in (fit for number, members in tested.items() for fit in members if number == 0):
            if not fit.weights.exists() and self.only in (None, 0):  # The model is made of them.
                fit.path.unlink(missing_ok=True)
        for fit in (fit for members in tested.values() if len(members) > 1 for fit in members):
            if self.only is None and not fit.logits():
                fit.path.unlink(missing_ok=True)
        fits = [fit for n, members in tested.items() if self.only in (None, n) for fit in members]
        if any(result.test is None for result in self.setup.executor.run(fits)):
            raise UserError("Training diverged in its first epoch. Lower train.lr and tune.lr.")
        if self.only is not None:
            return outcome
        save_fits(config, tested[0])
        folds = [ensemble_result(members) for members in tested.values()]
        predictions = [
            each for number, members in tested.items() if (each := _tested_fold(number, members))
        ]
        return replace(outcome, folds=folds, tested=predictions)


def search_once(strategy: Strategy, problem: SearchProblem) -> SearchResult:
    """Run the search and train the hand-made baselines, unless their result is on disk."""
    if not problem.result_file.exists():
        result = baselines.compare(problem, strategy.run(problem))
        ranked = [
            replace(c, parameters=problem.parameters(problem.learner_of(c))) for c in result.ranked
        ]
        save_search(problem.result_file, replace(result, ranked=ranked))
    return load_search(problem.result_file)


def save_fits(config: Config, members: list[Fit]) -> None:
    description = Description.of(config, members[0].learner, members[0].featurized().schema)
    save_model(Path(config.out, MODEL), description, joined_weights([m.weights for m in members]))


def _tested_fold(number: int, members: list[Fit]) -> TestedFold | None:
    """None for a single network that was tested under format 1, which kept no predictions."""
    fit, logits = members[0], ensemble_logits(members)
    if fit.test is None or not logits:
        return None
    return TestedFold.of(number, fit.graphs, fit.fold.train, fit.test, logits["test"])
