"""Cross-validate a portfolio's members on each split, and ensemble those that have finished."""

import math
import time
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import nn

from lrgnn.applied.auto.bagging import Bagging, FeatureCache
from lrgnn.applied.auto.leaderboard import Standing, summary
from lrgnn.applied.auto.scheduler import Scheduler
from lrgnn.applied.learners.blending import (
    Blended,
    blend,
    calibrated,
    conformal_reach,
    kept_residuals,
)
from lrgnn.applied.learners.neighbours import Neighbours
from lrgnn.applied.learners.portfolio import SIMILARITY, Portfolio, intervals, nearest, too_far
from lrgnn.applied.readers.labelled_rows import open_table
from lrgnn.config.schema import Config
from lrgnn.core.errors import Interrupted, UserError
from lrgnn.data.splits import scorable_folds
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import duration
from lrgnn.run.monitor import Stage
from lrgnn.run.outputs import report_result, report_search
from lrgnn.run.pipeline import Pipeline
from lrgnn.run.prepared import Design, Evaluation, Invocation, Run
from lrgnn.train.saved import Description
from lrgnn.train.store import FitResult

# Guesses at the seconds that a laptop needs: to read a molecule, and for the first learner.
_PER_ROW, _PER_NODE = 1.5e-3, 8e-5
_CLOSING, _CLOSING_SHARE = 5.0, 0.02  # for the ensemble, the saved model and the report


class AgainstTheClock(Pipeline):
    """A portfolio searches, trains and tests together, for as long as its time limit allows."""

    def check(self, config: Config, invocation: Invocation) -> None:
        """Reading a long table's molecules could alone take longer than the limit."""
        if config.time_limit and config.dataset.source == "smiles":
            rows = sum(1 for _ in open_table(config.dataset).rows())
            _check_limit(config, invocation, 2 * rows * _PER_ROW)

    def plan(self, run: Run) -> dict[str, Stage]:
        limit, splits = run.config.time_limit, len(run.splits)
        for split in run.splits.values():  # It is refused now if its folds cannot be cut.
            scorable_folds(run.graphs, np.union1d(split.fold.train, split.fold.validation), 2)
        _check_limit(run.config, run.invocation, run.graphs.nodes * (1 + splits) / 2 * _PER_NODE)
        words = f"train {run.learner.label}, cross-validated on all but the test examples"
        if splits > 1:
            words += f" of {splits} folds"
        if limit:
            words += f", within {duration(limit)}"
        return {"evaluate": Stage(words)}

    def search_tune_evaluate(self, run: Run) -> None:
        designs, evaluation = cross_validate(run)
        report_search(run, designs)
        report_result(run, designs, evaluation)

    def refit(self, run: Run, saved: Description, network: nn.Module) -> None:
        """The same members and weights, on folds of all rows, which calibrate it anew."""
        portfolio, folder = cast(Portfolio, run.learner), run.stage_folder("evaluate")
        cache, logits = _feature_cache(run), []
        bagging = Bagging(portfolio, cache, run.graphs.labelled, None, folder, run.config.seed)
        for member in portfolio.chosen:
            run.executor.run(bagging.fits(member, to_run=True))
            if (each := bagging.out_of_fold(member)) is None:
                raise UserError(f"{member.name} diverged, so there is no refitted model.")
            logits.append(each)
        task, factors = bagging.graphs.schema.task, network.get_buffer("factors")
        blended = Blended(torch.ones_like(factors), factors, torch.zeros(task.outputs))
        blended = calibrated(task, blended, logits, bagging.targets)
        bagging.save(run, portfolio.chosen, blended, blended.of(logits))


def _check_limit(config: Config, invocation: Invocation, core_seconds: float) -> None:
    needed = time.time() - invocation.started + core_seconds / min(invocation.cores, 4) + _CLOSING
    if (limit := config.time_limit) and needed > limit:
        least = 10 * math.ceil(1.2 * needed / 10)
        raise UserError(f"time_limit={limit:g} is too short for this data. Give at least {least}.")


def cross_validate(run: Run) -> tuple[list[Design], Evaluation]:
    limit, stop = run.config.time_limit or math.inf, None
    deadline = run.invocation.started + limit * (1 - _CLOSING_SHARE) - _CLOSING
    with run.monitor.stage("evaluate"):
        cache = _feature_cache(run)
        schedulers = []
        for number, split in run.splits.items():
            rows = np.union1d(split.fold.train, split.fold.validation)
            folder, portfolio = run.stage_folder("evaluate", number), cast(Portfolio, run.learner)
            bagging = Bagging(portfolio, cache, rows, split.test, folder, run.config.seed)
            schedulers.append(Scheduler(run, bagging, number))
            schedulers[-1].start(deadline)
        try:
            for place, scheduler in enumerate(schedulers):
                scheduler.go_on(time.time() + (deadline - time.time()) / (len(schedulers) - place))
        except (Interrupted, KeyboardInterrupt) as error:
            stop = error
            run.monitor.display.say("Stopping: the best so far is being saved.")
        with run.executor.compute.applied():
            designs, *parts = map(list, zip(*map(_concluded, schedulers), strict=True))
    board = summary(parts[2], parts[1], run.config.coverage)
    board |= {"time_limit": run.config.time_limit, "stopped": stop is not None}
    return designs, Evaluation(parts[0], parts[1], further_results=board, stop=stop)


def _feature_cache(run: Run) -> FeatureCache:
    cores, walks = run.executor.cores, run.learner.settings.walks
    graphs = run.graphs.with_source(own_columns=None)
    return FeatureCache(graphs, run.stage_folder("evaluate"), cores, walks)


def _concluded(scheduler: Scheduler) -> tuple[Design, FitResult, TestedFold, Standing]:
    """Ensemble and test the members that have finished on one split."""
    bagging, config, tried = scheduler.bagging, scheduler.run.config, scheduler.members()
    task, targets, test = bagging.graphs.schema.task, bagging.targets, bagging.test
    logits = {m.name: each for m in tried if (each := bagging.out_of_fold(m)) is not None}
    if not (members := [each for each in tried if each.name in logits]):
        raise UserError("No learner gave finite predictions. Look for huge values in the data.")
    blended = blend(task, list(logits.values()), targets)
    validated = blended.of(list(logits.values()))
    if scheduler.selection == 0:
        bagging.save(scheduler.run, members, blended, validated)
    assert test is not None
    predicted = blended.of(list(map(bagging.tested, members)))
    tested = TestedFold.of(scheduler.selection, bagging.graphs, bagging.rows, test, predicted)
    nearness = nearest(Neighbours.of(bagging.counts(bagging.rows)), bagging.counts(test))
    reach = conformal_reach(kept_residuals(task, validated, targets), config.coverage)
    is_far = too_far(nearness, tested.unseen, bagging.least_similarity)
    extras = intervals(task, predicted, reach, is_far) | {SIMILARITY: nearness}
    results = {m.name: [r for fit in bagging.fits(m) if (r := fit.finished())] for m in tried}
    weights = dict(zip(logits, blended.weights.tolist(), strict=True))
    cheap = [logits[each.name] for each in members if each.kind != "network"]
    has_networks = len(cheap) < len(members)
    standing = Standing(
        {name: task.score(each, targets) for name, each in logits.items()},
        {name: sum(each.seconds for each in results[name]) for name in results},
        weights,
        task.score(blend(task, cheap, targets).of(cheap), targets) if has_networks else None,
        {each.name: bagging.status(each) for each in tried},
        [name for name in scheduler.not_begun if name not in results],
    )
    parameters = sum(each.parameters for name in weights if weights[name] for each in results[name])
    scores = task.score(validated, targets), task.score(predicted, tested.targets)
    result = FitResult([], *scores, parameters, sum(standing.seconds.values()))
    design = Design(bagging.chosen(members, blended), scheduler.found())
    return design, result, replace(tested, extras=extras), standing
