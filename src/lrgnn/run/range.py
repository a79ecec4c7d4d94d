"""command=range: how many hops a task needs, from the validation score of chains of each depth."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.core.files import RESULT, write_json
from lrgnn.core.metrics import sign, standard_error
from lrgnn.core.runtime import derive_seed
from lrgnn.core.specs import TARGET
from lrgnn.data.description import describe_reading
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold, can_be_scored, cut
from lrgnn.report.assessment import assess
from lrgnn.report.range_files import range_in_words, write_range_files
from lrgnn.report.terminal import Display
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import duration, shown
from lrgnn.run.folder import WHOLE, RunFolder, run_record
from lrgnn.run.monitor import Monitor
from lrgnn.run.prepare import Reader, prepare
from lrgnn.run.request import Request
from lrgnn.run.setup import Setup
from lrgnn.train.store import Fit

_FOLDS, _PARTS = 2, 6  # So many of the parts of the examples outside the test set validate in turn.
_LADDER = 0, 1, 2, 4, 8, 12, 16, 24, 32, 48
# Nothing can beat a perfect score, so such a fit ends at once.
_AT_PERFECT = {TARGET: "pytorch_lightning.callbacks.EarlyStopping", "monitor": "val/score"}
_AT_PERFECT |= {"mode": "max", "stopping_threshold": 1 - 1e-6, "patience": 10**6}  # type: ignore[dict-item]


@dataclass
class _Chains:
    """Chains of one aggregator, trained at any depth on the same folds."""

    setup: Setup
    graphs: Graphs
    folds: list[Fold]
    display: Display
    aggregator: str = ""
    scores: dict[int, dict[str, Any]] = field(default_factory=dict)

    def fits(self, depth: int, aggregator: str) -> list[Fit]:
        learner, seed = self.setup.learner.network_learner, self.setup.config.seed
        readout = "gmax" if aggregator == "maxpool" else "gsum"
        learner = learner.proposing(
            learner.space.hand_made("chain", depth, aggregator=aggregator, readout=readout)
        )
        if sign(self.graphs.task.metric) > 0:
            callbacks = {**learner.trainer.callbacks, "perfect": _AT_PERFECT}
            learner = replace(learner, trainer=replace(learner.trainer, callbacks=callbacks))
        folder = self.setup.state / "evaluate"
        return [
            Fit(
                folder / f"fold{n}-{aggregator}{depth}.json",
                learner,
                self.graphs,
                fold,
                derive_seed(seed, "range", n),
            )
            for n, fold in enumerate(self.folds)
        ]

    def choose_aggregator(self) -> None:
        """The best at the greatest depth, on the first fold."""
        config, direction = self.setup.config, sign(self.graphs.task.metric)
        fits = [self.fits(config.ops, name)[0] for name in config.aggregator]
        scores = [each.validation for each in self.setup.executor.run(fits)]
        ranks = [-np.inf if each is None else direction * each for each in scores]
        self.aggregator = config.aggregator[int(np.argmax(ranks))]

    def measure(self, depth: int) -> None:
        fits = self.fits(depth, self.aggregator)
        if None in (scores := [each.validation for each in self.setup.executor.run(fits)]):
            raise UserError(f"The training diverged at depth {depth}. Lower train.lr.")
        judged = [
            TestedFold.of(
                n, self.graphs, fit.fold.train, fit.fold.validation, fit.logits()["validation"]
            )
            for n, fit in enumerate(fits)
        ]
        mean, metric = fmean(each or 0.0 for each in scores), self.graphs.task.metric
        self.scores[depth] = {
            "depth": depth,
            "mean": mean,
            "interval": assess(judged)["interval"],
            "folds": scores,
        }
        self.display.say(f"depth {depth}: validation {metric} {shown(mean, metric)}")

    def sufficient(self) -> int:
        """The smallest depth so far that is within two standard errors of the best."""
        metric, examples = self.graphs.task.metric, sum(len(f.validation) for f in self.folds)
        signed = {depth: sign(metric) * each["mean"] for depth, each in self.scores.items()}
        bar = max(signed.values()) - 2 * standard_error(metric, abs(max(signed.values())), examples)
        return min(depth for depth, score in signed.items() if score >= bar)


def find_range(request: Request, read: Reader | None = None) -> None:
    folder = RunFolder(Path(request.config.out))
    config, _ = folder.resumed(request.config)
    if config.model.walks or config.model.colours or config.train.virtual_node or config.cells > 1:
        raise UserError(
            "command=range takes one cell, and no walks, colours or virtual node: they see further."
        )
    setup = prepare(config, request.cores, read)
    display, graphs, first = Display(request.name), setup.graphs, setup.protocol[0].search
    if not any(graphs.node_features.columns):  # A degree would show depth 0 the edges.
        graphs = replace(
            graphs, node_features=Features.of(graphs.nodes, np.zeros(graphs.nodes, int))
        )
    rows = np.union1d(first.train, first.validation)
    folds = [Fold(np.setdiff1d(rows, part), part) for part in cut(graphs, rows, _PARTS)]
    folds = [fold for fold in folds if can_be_scored(graphs, fold)][:_FOLDS] or [first]
    chains = _Chains(setup, replace(graphs, own_columns=None).fitted_on(rows), folds, display)
    with folder.claimed(WHOLE, run_record(config, graphs.fingerprint(), "range", None)):
        plan = [
            f"chains of depth 0 to {config.ops}, {len(folds)} folds x {config.train.epochs} epochs"
        ]
        display.announce(
            graphs,
            describe_reading(graphs),
            plan,
            config.out,
            request.cores,
            setup.executor.compute.device,
        )
        with Monitor(folder.state, WHOLE, setup.executor, []).stage("evaluate"):
            chains.choose_aggregator()
            for depth in [*(each for each in _LADDER if each < config.ops), config.ops]:
                chains.measure(depth)
                if sign(graphs.task.metric) > 0 and chains.scores[depth]["mean"] == 1:
                    break
            while (enough := chains.sufficient()) and enough - 1 not in chains.scores:
                chains.measure((enough + max(d for d in chains.scores if d < enough)) // 2)
        scores = [chains.scores[depth] for depth in sorted(chains.scores)]
        result = {
            "dataset": graphs.summary(),
            "metric": graphs.task.metric,
            "range": {"depth": enough, "scores": scores, "aggregator": chains.aggregator},
            "seconds": {"total": time.time() - request.started},
            "command": request.command_line,
            "config": config.decisive(),
        }
        write_range_files(folder.path, result)
        write_json(folder.path / RESULT, result)
    display.say(
        range_in_words(result),
        f"Took {duration(time.time() - request.started)}. Results: {folder.path}",
    )
