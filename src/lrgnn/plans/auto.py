"""The plan of a portfolio: race its members on each split, and ensemble what has finished."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from lrgnn.core.errors import Interrupted, UserError
from lrgnn.core.words import counted
from lrgnn.data.readers.labelled_rows import open_table
from lrgnn.data.scaffolds import grouped_as_split
from lrgnn.engine.store import FitResult
from lrgnn.learners.blending import blend, kept_residuals
from lrgnn.learners.portfolio import SIMILARITY, Portfolio, intervals, nearest
from lrgnn.nn.neighbours import Neighbours
from lrgnn.options.config import Config
from lrgnn.plans.bagging import Bagging
from lrgnn.plans.feature_shelf import FeatureShelf
from lrgnn.plans.race import Race
from lrgnn.plans.request import Request
from lrgnn.plans.steps import Step
from lrgnn.reporting.leaderboard import Standing
from lrgnn.reporting.outcome import Outcome, Selected
from lrgnn.reporting.terminal import Display
from lrgnn.reporting.tested import TestedFold
from lrgnn.reporting.text import duration

# Guesses at the seconds that a laptop needs: to read a molecule, and for the first learner.
_PER_ROW, _PER_NODE = 1.5e-3, 8e-5
_CLOSING, _CLOSING_SHARE = 5.0, 0.02  # for the ensemble, the saved model and the report


def refuse_long_table(request: Request, config: Config) -> None:
    """Before its molecules are read, which could alone take longer than the limit."""
    if config.time_limit and config.dataset.source == "smiles":
        rows = sum(1 for _ in open_table(config.dataset).rows())
        _check_limit(request, 2 * rows * _PER_ROW / min(request.cores, 4))


def _check_limit(request: Request, seconds: float) -> None:
    limit, needed = request.config.time_limit, time.time() - request.started + seconds + _CLOSING
    if limit and needed > limit:
        least = 10 * math.ceil(1.2 * needed / 10)
        raise UserError(f"time_limit={limit:g} is too short for this data. Give at least {least}.")


@dataclass(frozen=True)
class Compete(Step):
    request: Request
    display: Display
    name = "evaluate"

    def __post_init__(self) -> None:
        nodes = self.setup.graphs.nodes * (1 + len(self.setup.splits)) / 2
        _check_limit(self.request, nodes * _PER_NODE / min(self.request.cores, 4))

    @property
    def deadline(self) -> float:
        limit = self.setup.config.time_limit
        return self.request.started + limit * (1 - _CLOSING_SHARE) - _CLOSING if limit else math.inf

    def in_words(self) -> str:
        limit, splits = self.setup.config.time_limit, len(self.setup.splits)
        words = "cross-validated on all but the test examples"
        return (
            words
            + f" of {counted(splits, 'fold')}" * (splits > 1)
            + (f", within {duration(limit)}" if limit else "")
        )

    def work(self) -> float:
        return 0

    def run(self, outcome: Outcome) -> Outcome:
        races, stop = self._races(), None
        for race in races:
            race.start()
        try:
            for place, race in enumerate(races):
                race.run(time.time() + (self.deadline - time.time()) / (len(races) - place))
        except (Interrupted, KeyboardInterrupt) as error:
            stop = error
            self.display.say("Stopping: the best so far is being saved.")
        outcome = replace(outcome, selected=[], stop=stop)
        with self.setup.executor.compute.applied():
            for race in races:
                outcome = self._concluded(race, outcome)
        return outcome

    def _races(self) -> list[Race]:
        setup, portfolio, races = self.setup, self.setup.learner, []
        assert isinstance(portfolio, Portfolio)
        graphs = grouped_as_split(replace(setup.graphs, own_columns=None), self.request.cores)
        if graphs.groups is not None:
            self.display.say("The split keeps scaffolds apart, and so do the folds.")
        shelf = FeatureShelf(
            graphs, setup.state / self.name, self.request.cores, portfolio.settings.walks
        )
        for number, split in setup.splits.items():
            rows = np.union1d(split.fold.train, split.fold.validation)
            folder = setup.stage_folder(self.name, number)
            bagging = Bagging(portfolio, shelf, rows, split.test, folder, setup.config.seed)

            def say(line: str, place: str = f"fold {number}, " * (len(setup.splits) > 1)) -> None:
                self.display.say(f"{time.time() - self.request.started:5.0f} s  {place}{line}")

            races.append(Race(setup, bagging, number, say))
        return races

    def _concluded(self, race: Race, outcome: Outcome) -> Outcome:
        bagging, config, tried = race.bagging, self.setup.config, race.members()
        task, targets, test = bagging.graphs.schema.task, bagging.targets, bagging.test
        logits = {m.name: each for m in tried if (each := bagging.out_of_fold(m)) is not None}
        if not (members := [each for each in tried if each.name in logits]):
            raise UserError("No learner gave finite answers. Look for huge values in the data.")
        blended = blend(task, list(logits.values()), targets)
        validated = blended.of(list(logits.values()))
        if race.selection == 0:
            bagging.save(config, members, blended, validated)

        assert test is not None
        tested = TestedFold.of(
            race.selection,
            bagging.graphs,
            bagging.rows,
            test,
            blended.of(list(map(bagging.tested, members))),
        )
        extras = intervals(
            task, tested.logits, kept_residuals(task, validated, targets), config.coverage
        )
        extras[SIMILARITY] = nearest(
            Neighbours.of(bagging.counts(bagging.rows)), bagging.counts(test)
        )
        results = {m.name: [r for fit in bagging.fits(m) if (r := fit.finished())] for m in tried}
        weights = dict(zip(logits, blended.weights.tolist(), strict=True))
        cheap = [logits[each.name] for each in members if each.kind != "network"]
        standing = Standing(
            {name: task.score(each, targets) for name, each in logits.items()},
            {name: sum(each.seconds for each in results[name]) for name in results},
            weights,
            task.score(blend(task, cheap, targets).of(cheap), targets)
            if len(cheap) < len(members)
            else None,
        )
        parameters = sum(
            each.parameters for name in weights if weights[name] for each in results[name]
        )
        scores = task.score(validated, targets), task.score(tested.logits, tested.targets)
        return replace(
            outcome,
            selected=[*outcome.selected, Selected(bagging.chosen(members, blended))],
            folds=[
                *outcome.folds,
                FitResult([], *scores, parameters, sum(standing.seconds.values())),
            ],
            tested=[*outcome.tested, replace(tested, extras=extras)],
            standings=[*outcome.standings, standing],
        )
