"""Cross-validate a portfolio's members on each split, and ensemble those that have finished."""

import math
import time
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from torch import nn

from lrgnn.config.schema import Config
from lrgnn.core.errors import Interrupted, UserError
from lrgnn.core.words import counted
from lrgnn.data.readers.labelled_rows import open_table
from lrgnn.data.scaffolds import grouped_as_split
from lrgnn.models.blending import Blended, blend, calibrated, kept_residuals
from lrgnn.models.portfolio import SIMILARITY, Portfolio, intervals, nearest
from lrgnn.nn.neighbours import Neighbours
from lrgnn.report.leaderboard import Standing
from lrgnn.report.outcome import Outcome, Selected
from lrgnn.report.terminal import Display
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import duration
from lrgnn.run.auto.bagging import Bagging
from lrgnn.run.auto.feature_cache import FeatureCache
from lrgnn.run.auto.scheduler import Scheduler
from lrgnn.run.pipeline import Pipeline
from lrgnn.run.request import Request
from lrgnn.run.setup import Setup
from lrgnn.run.steps import Step
from lrgnn.train.store import FitResult

# Guesses at the seconds that a laptop needs: to read a molecule, and for the first learner.
_PER_ROW, _PER_NODE = 1.5e-3, 8e-5
_CLOSING, _CLOSING_SHARE = 5.0, 0.02  # for the ensemble, the saved model and the report


class AutoPipeline(Pipeline):
    def refuse_early(self, request: Request, config: Config) -> None:
        """Reading a long table's molecules could alone take longer than the limit."""
        if config.time_limit and config.dataset.source == "smiles":
            rows = sum(1 for _ in open_table(config.dataset).rows())
            _check_limit(request, 2 * rows * _PER_ROW / min(request.cores, 4))

    def steps(self, setup: Setup, request: Request, display: Display) -> list[Step]:
        return [CrossValidate(setup, request, display)]

    def clean_up(self, setup: Setup) -> None:
        """It keeps all weights, which a longer time limit would need."""

    def refit(self, setup: Setup, saved: nn.Module) -> None:
        """The same members and weights, on folds of all rows, which calibrate it anew."""
        portfolio, cores = cast(Portfolio, setup.learner), setup.executor.cores
        folder, graphs = setup.state / "evaluate", grouped_as_split(setup.graphs, cores)
        cache = FeatureCache(graphs, folder, cores, portfolio.settings.walks)
        bagging = Bagging(portfolio, cache, graphs.labelled, None, folder, setup.config.seed)
        logits = []
        for member in portfolio.members:
            setup.executor.run(bagging.fits(member, to_run=True))
            if (each := bagging.out_of_fold(member)) is None:
                raise UserError(f"{member.name} diverged, so there is no refitted model.")
            logits.append(each)
        task, factors = bagging.graphs.schema.task, saved.get_buffer("factors")
        blended = Blended(torch.ones_like(factors), factors, torch.zeros(task.outputs))
        blended = calibrated(task, blended, logits, bagging.targets)
        bagging.save(setup.config, portfolio.members, blended, blended.of(logits))


def _check_limit(request: Request, seconds: float) -> None:
    limit, needed = request.config.time_limit, time.time() - request.started + seconds + _CLOSING
    if limit and needed > limit:
        least = 10 * math.ceil(1.2 * needed / 10)
        raise UserError(f"time_limit={limit:g} is too short for this data. Give at least {least}.")


@dataclass(frozen=True)
class CrossValidate(Step):
    request: Request
    display: Display
    name = "evaluate"
    finds_architecture = True

    def __post_init__(self) -> None:
        nodes = self.setup.graphs.nodes * (1 + len(self.setup.splits)) / 2
        _check_limit(self.request, nodes * _PER_NODE / min(self.request.cores, 4))

    @property
    def deadline(self) -> float:
        limit = self.setup.config.time_limit
        return self.request.started + limit * (1 - _CLOSING_SHARE) - _CLOSING if limit else math.inf

    def in_words(self) -> str:
        limit, splits = self.setup.config.time_limit, len(self.setup.splits)
        words = f"{self.setup.learner.label}, cross-validated on all but the test examples"
        return (
            words
            + f" of {counted(splits, 'fold')}" * (splits > 1)
            + (f", within {duration(limit)}" if limit else "")
        )

    def work(self) -> float:
        return 0

    def run(self, outcome: Outcome) -> Outcome:
        schedulers, stop = self._schedulers(), None
        for scheduler in schedulers:
            scheduler.start(self.deadline)
        try:
            for place, scheduler in enumerate(schedulers):
                scheduler.run(
                    time.time() + (self.deadline - time.time()) / (len(schedulers) - place)
                )
        except (Interrupted, KeyboardInterrupt) as error:
            stop = error
            self.display.say("Stopping: the best so far is being saved.")
        outcome = replace(outcome, selected=[], stop=stop)
        with self.setup.executor.compute.applied():
            for scheduler in schedulers:
                outcome = self._concluded(scheduler, outcome)
        return outcome

    def _schedulers(self) -> list[Scheduler]:
        setup, portfolio, schedulers = self.setup, self.setup.learner, []
        assert isinstance(portfolio, Portfolio)
        graphs = grouped_as_split(replace(setup.graphs, own_columns=None), self.request.cores)
        if graphs.groups is not None:
            self.display.say("The split keeps scaffolds apart, and so do the folds.")
        cache = FeatureCache(
            graphs, setup.state / self.name, self.request.cores, portfolio.settings.walks
        )
        for number, split in setup.splits.items():
            rows = np.union1d(split.fold.train, split.fold.validation)
            folder = setup.stage_folder(self.name, number)
            bagging = Bagging(portfolio, cache, rows, split.test, folder, setup.config.seed)

            def say(line: str, place: str = f"fold {number}, " * (len(setup.splits) > 1)) -> None:
                self.display.say(f"{time.time() - self.request.started:5.0f} s  {place}{line}")

            schedulers.append(Scheduler(setup, bagging, number, say))
        return schedulers

    def _concluded(self, scheduler: Scheduler, outcome: Outcome) -> Outcome:
        bagging, config, tried = scheduler.bagging, self.setup.config, scheduler.members()
        task, targets, test = bagging.graphs.schema.task, bagging.targets, bagging.test
        logits = {m.name: each for m in tried if (each := bagging.out_of_fold(m)) is not None}
        if not (members := [each for each in tried if each.name in logits]):
            raise UserError("No learner gave finite predictions. Look for huge values in the data.")
        blended = blend(task, list(logits.values()), targets)
        validated = blended.of(list(logits.values()))
        if scheduler.selection == 0:
            bagging.save(config, members, blended, validated)

        assert test is not None
        tested = TestedFold.of(
            scheduler.selection,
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
            {each.name: bagging.status(each) for each in tried},
            [name for name in scheduler.not_begun if name not in results],
        )
        parameters = sum(
            each.parameters for name in weights if weights[name] for each in results[name]
        )
        scores = task.score(validated, targets), task.score(tested.logits, tested.targets)
        return replace(
            outcome,
            selected=[
                *outcome.selected,
                Selected(bagging.chosen(members, blended), scheduler.found()),
            ],
            folds=[
                *outcome.folds,
                FitResult([], *scores, parameters, sum(standing.seconds.values())),
            ],
            tested=[*outcome.tested, replace(tested, extras=extras)],
            standings=[*outcome.standings, standing],
        )
