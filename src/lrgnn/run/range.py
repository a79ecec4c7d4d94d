"""command=range: how many hops a task needs, from the validation score of chains of each depth."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.files import RESULT, write_atomically, write_json
from lrgnn.core.metrics import is_perfect, standard_error
from lrgnn.core.runtime import derive_seed
from lrgnn.core.specs import TARGET
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold, can_be_scored, cut
from lrgnn.report.assessment import assess
from lrgnn.report.plots import BLUE, RED, column_figure, literal, to_png, write_picture
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import duration, render, shown
from lrgnn.run.folder import WHOLE, RunFolder, run_record
from lrgnn.run.outputs import announce
from lrgnn.run.prepare import prepare
from lrgnn.run.prepared import Invocation, Run
from lrgnn.train.store import Fit

_FOLDS, _PARTS = 2, 6  # So many of the parts of the examples outside the test set validate in turn.
_LADDER = 0, 1, 2, 4, 8, 12, 16, 24, 32, 48
# Nothing can beat a perfect score, so such a fit ends at once.
_AT_PERFECT = {TARGET: "pytorch_lightning.callbacks.EarlyStopping", "monitor": "val/score"}
_AT_PERFECT |= {"mode": "max", "stopping_threshold": 1 - 1e-6, "patience": 10**6}  # type: ignore[dict-item]


@dataclass
class _Chains:
    """Chains of one aggregator, trained at any depth on the same folds."""

    run: Run
    graphs: Graphs
    folds: list[Fold]
    aggregator: str = ""
    scores: dict[int, dict[str, Any]] = field(default_factory=dict)

    def fit(self, depth: int, aggregator: str, fold: int) -> Fit:
        learner = self.run.learner.network_learner
        ops = {"aggregator": aggregator, "readout": "gmax" if aggregator == "maxpool" else "gsum"}
        learner = learner.proposing(learner.space.hand_made("chain", depth, **ops))
        if is_perfect(self.graphs.task.metric, 1):
            callbacks = {**learner.trainer.callbacks, "perfect": _AT_PERFECT}
            learner = replace(learner, trainer=replace(learner.trainer, callbacks=callbacks))
        path = self.run.stage_folder("evaluate") / f"fold{fold}-{aggregator}{depth}.json"
        seed = derive_seed(self.run.config.seed, "range", fold)
        return Fit(path, learner, self.graphs, self.folds[fold], seed)

    def choose_aggregator(self) -> None:
        """The best at the greatest depth, on the first fold."""
        config, direction = self.run.config, self.graphs.task.sign
        fits = [self.fit(config.ops, name, 0) for name in config.aggregator]
        scores = [each.validation for each in self.run.executor.run(fits)]
        ranks = [-np.inf if each is None else direction * each for each in scores]
        self.aggregator = config.aggregator[int(np.argmax(ranks))]

    def measure(self, depth: int) -> float:
        fits = [self.fit(depth, self.aggregator, fold) for fold in range(len(self.folds))]
        if None in (scores := [each.validation for each in self.run.executor.run(fits)]):
            raise UserError(f"The training diverged at depth {depth}. Lower train.lr.")
        judged = [
            TestedFold.of(n, self.graphs, fold.train, fold.validation, fit.logits()["validation"])
            for n, (fold, fit) in enumerate(zip(self.folds, fits, strict=True))
        ]
        mean, metric = fmean(each or 0.0 for each in scores), self.graphs.task.metric
        interval = assess(judged)["interval"]
        self.scores[depth] = {"depth": depth, "mean": mean, "interval": interval, "folds": scores}
        self.run.monitor.display.say(f"depth {depth}: validation {metric} {shown(mean, metric)}")
        return mean

    def sufficient(self) -> int:
        """The smallest depth so far that is within two standard errors of the best."""
        metric, examples = self.graphs.task.metric, sum(len(f.validation) for f in self.folds)
        signed = {n: self.graphs.task.sign * each["mean"] for n, each in self.scores.items()}
        bar = max(signed.values()) - 2 * standard_error(metric, abs(max(signed.values())), examples)
        return min(depth for depth, score in signed.items() if score >= bar)


def find_range(config: Config, invocation: Invocation) -> None:
    folder = RunFolder(Path(config.out), config.overwrite)
    config, _ = folder.resumed(config)
    if config.model.walks or config.model.colours or config.train.virtual_node or config.cells > 1:
        raise UserError(
            "command=range takes one cell, and no walks, colours or virtual node: they see further."
        )
    run = prepare(config, replace(invocation, shares_terminal=True))  # It prints each depth.
    graphs, first = run.graphs, run.selections[0].search
    if not any(graphs.node_features.columns):  # A degree would show depth 0 the edges.
        alike = Features.of(graphs.nodes, np.zeros(graphs.nodes, int))
        graphs = replace(graphs, node_features=alike)
    rows = np.union1d(first.train, first.validation)
    folds = [Fold(np.setdiff1d(rows, part), part) for part in cut(graphs, rows, _PARTS)]
    folds = [fold for fold in folds if can_be_scored(graphs, fold)][:_FOLDS] or [first]
    chains = _Chains(run, graphs.with_source(own_columns=None).fitted_on(rows), folds)
    with folder.claimed(WHOLE, run_record(config, graphs, "range", None)):
        training = f"on {len(folds)} folds, for {config.train.epochs} epochs each"
        announce(run, [f"train chains of depth 0 to {config.ops} {training}"])
        with run.monitor.stage("evaluate"):
            chains.choose_aggregator()
            for depth in [*(each for each in _LADDER if each < config.ops), config.ops]:
                if is_perfect(graphs.task.metric, chains.measure(depth)):
                    break
            while (enough := chains.sufficient()) and enough - 1 not in chains.scores:
                chains.measure((enough + max(d for d in chains.scores if d < enough)) // 2)
        scores = [chains.scores[depth] for depth in sorted(chains.scores)]
        result = {
            "dataset": graphs.summary(),
            "metric": graphs.task.metric,
            "range": {"depth": enough, "scores": scores, "aggregator": chains.aggregator},
            "seconds": {"total": (seconds := time.time() - invocation.started)},
            "command": invocation.command_line,
            "config": config.decisive(),
        }
        with folder.outputs.staged(RESULT) as staging:
            write_range_files(staging, result)
            write_json(staging / RESULT, result)
    ending = f"Took {duration(seconds)}. Open {folder.path / 'report.html'}"
    run.monitor.display.say(range_in_words(result), ending)


def range_in_words(result: Mapping[str, Any]) -> str:
    depth, deepest = result["range"]["depth"], result["range"]["scores"][-1]["depth"]
    if depth == 0:
        return f"The edges do not help: no depth up to {deepest} is clearly better than depth 0."
    more = " That is the limit, so try a larger ops=." if depth == result["config"]["ops"] else ""
    return f"Depth {depth} is the smallest that is as good as any.{more}"


def write_range_files(folder: Path, result: Mapping[str, Any]) -> None:
    found, figure = result["range"], column_figure(2.4)
    depths, means, intervals, _ = zip(*(each.values() for each in found["scores"]), strict=True)
    intervals = tuple(each or [np.nan] * 2 for each in intervals)
    axes = figure.add_subplot(title=literal(result["dataset"]["name"]), xticks=depths)
    axes.fill_between(depths, *np.array(intervals).T, color=BLUE, alpha=0.2, label="95% interval")
    axes.plot(depths, means, "o-", color=BLUE, label=f"chain of {found['aggregator'].upper()}")
    enough = found["depth"]
    axes.axvline(enough, color=RED, linestyle="--", label=f"depth {enough} suffices")
    axes.set(xlabel="depth", ylabel=f"validation {result['metric']}")
    axes.legend(fontsize=8)
    write_picture(folder / "range.png", picture := to_png(figure))
    page = render("range.html", result=result, verdict=range_in_words(result), picture=picture)
    write_atomically(folder / "report.html", page)
