"""The content of result.json."""

import hashlib
import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import zip_longest
from statistics import fmean, mean, pstdev
from typing import Any

from scipy import stats

from lrgnn.core.origin import VERSION, commit, source_digest
from lrgnn.data.batching import batch_size
from lrgnn.data.splits import describe_splits
from lrgnn.nas.history import certainty
from lrgnn.report.assessment import against_control, assess, calibration_summary
from lrgnn.run.prepared import Design, Evaluation, Run, histories, supernets
from lrgnn.train.networks import NetworkLearner

_LIBRARIES = "torch", "torch-geometric", "pytorch-lightning", "optuna", "scikit-learn"


def describe_run(run: Run, designs: Sequence[Design], evaluation: Evaluation) -> dict[str, Any]:
    config, metric = run.config, run.graphs.task.metric
    choices = [_describe_design(run, each, bool(evaluation.folds)) for each in designs]
    if config.model.max_parameters and evaluation.folds:  # Each fit has found its own width.
        for choice, selection in zip(choices, run.selections, strict=True):
            trained = evaluation.folds[min(selection.splits)].training
            choice["hyperparameters"]["hidden"] = trained["hidden"]
    versions = {"lrgnn": VERSION, "commit": commit(), "source": source_digest()}
    versions |= {library: version(library) for library in _LIBRARIES}
    is_checked = run.learned_before is not None and bool(config.dataset.group)
    strategy = None if evaluation.further_results else run.strategy
    return {
        "dataset": run.graphs.summary(),
        "protocol": config.protocol.name,
        "fixed_splits": fixed_splits(run),
        "budget": config.budget,
        **({"pretrained": True, "test_is_unseen": is_checked} if config.checkpoint else {}),
        "metric": metric,
        "sign": run.graphs.task.sign,
        "method": config.label or designs[0].learner.label,
        "label": config.label,
        "tested_on": _digest(
            [run.fingerprint, *(split.test.tolist() for split in run.splits.values())]
        ),
        **(_scores(evaluation, run.graphs.task.sign) if evaluation.folds else {}),
        "control": _control(run, evaluation),
        **evaluation.further_results,
        "seconds": _seconds(run, designs),
        "depth": round(mean(choice["architecture"]["depth"] for choice in choices), 1),
        **choices[0],
        "supernet_parameters": strategy and strategy.supernet_parameters(run.problem(0)),
        "outer_folds": choices if len(choices) > 1 else [],
        "agreement": _agreement(designs),
        "supernets": supernets(designs),
        "seed": config.seed,
        "device": run.executor.compute.device,
        "cores": run.invocation.cores,
        "versions": {"python": platform.python_version()} | versions,
        "command": run.invocation.command_line,
        "config": config.decisive(),
    }


def fixed_splits(run: Run) -> str | None:
    """A digest of the folds, if they came from a file."""
    return run.config.protocol.splits and _digest(describe_splits(run.splits.values()))


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:12]


def _describe_design(run: Run, design: Design, is_trained: bool) -> dict[str, Any]:
    learner, task = design.learner, run.graphs.task
    audit = design.search.audit if design.search else []
    settings = {}
    if is_trained and isinstance(learner, NetworkLearner):
        settings = learner.hyperparameters(run.config.tune, task)
    if "batch_size" in settings:
        settings["batch_size"] = batch_size(learner.training, run.graphs, run.splits[0].fold.train)
    search = design.search
    # A recipe wins or loses whole, so its decisions have no certainty of their own.
    is_decided = search and not search.ranked[0].recipe
    return {
        "architecture": learner.describe(),
        "hyperparameters": settings,
        "incumbents": search.incumbents if search else {},
        "adopted": search and search.adopted and search.adopted[0],
        "certainty": certainty(design.network.space, search) if search and is_decided else None,
        "audit": audit,
        "rank_correlation": _rank_correlation(audit),
        "candidates": [
            {
                "seed": candidate.history,
                "validation": candidate.validation,
                "parameters": candidate.parameters,
                **({"recipe": candidate.recipe["name"]} if candidate.recipe else {}),
                "depth": design.network.proposing(candidate.architecture).describe()["depth"],
            }
            for candidate in (design.search.ranked if design.search else [])
        ],
        "trials": [
            {"number": t.number, "state": t.state.name.lower(), "validation": t.value}
            | t.params
            | {"chosen": t.number == design.chosen_trial}
            for t in design.trials
        ],
    }


def _scores(evaluation: Evaluation, sign: int) -> dict[str, Any]:
    folds, best = evaluation.folds, max if sign > 0 else min
    validation = [  # A fold that diverged counts with its best epoch until then.
        best(e["validation_score"] for e in f.curve) if f.validation is None else f.validation
        for f in folds
    ]
    distances = [fold.distance for fold in folds if fold.distance is not None]
    diverged = [n for n, f in enumerate(folds) if f.validation is None or f.member_diverged]
    influences = zip_longest(*(fold.influence for fold in folds), fillvalue=0)
    return {
        "test": _spread([fold.test or 0.0 for fold in folds]),
        "assessment": assess(evaluation.tested) if len(evaluation.tested) == len(folds) else None,
        "calibration": calibration_summary(evaluation.tested) if evaluation.tested else None,
        "members": [_spread(list(m)) for m in zip(*(f.members for f in folds), strict=True)],
        "validation": _spread(validation),
        "diverged_folds": diverged,
        "stopped_after": [fold.stopped_after for fold in folds],
        "parameters": folds[0].parameters,
        "distance": fmean(distances) if distances else None,
        "influence": list(map(fmean, influences)),
    }


def _seconds(run: Run, designs: Sequence[Design]) -> dict[str, float | None]:
    timed = [epoch.metrics for history in histories(designs) for epoch in history]
    epochs = [metrics["seconds"] for metrics in timed if "seconds" in metrics]
    spent = run.monitor.seconds()  # with loading, reading and reporting
    stages = {name: spent.get(name, 0.0) for name in ("search", "tune", "evaluate")}
    return stages | {
        "search_epoch": fmean(epochs) if epochs else None,
        "total": sum(spent.values()),
    }


def _control(run: Run, evaluation: Evaluation) -> dict[str, Any] | None:
    if not (control := evaluation.control):
        return None
    scores = _scores(replace(control, tested=[]), run.graphs.task.sign)
    scores = {key: scores[key] for key in ("test", "validation", "parameters")}
    verdict = against_control(evaluation.tested, control.tested)
    return {"name": run.config.protocol.control} | scores | verdict


def _agreement(designs: Sequence[Design]) -> dict[str, Any] | None:
    """Of the decisions that play a part in every design: the `same` ones, and those that differ."""
    if len(designs) < 2 or not all(each.search for each in designs):
        return None
    found = [(each.network.space, each.network.architecture) for each in designs]
    counts = Counter(d.name for space, each in found for d in space.at_stake(each))
    options = {n: {each[n] for _, each in found} for n in counts if counts[n] == len(found)}
    same = {name: min(chosen) for name, chosen in options.items() if len(chosen) == 1}
    return {"same": same, "differing": [name for name in options if name not in same]}


def _rank_correlation(pairs: Sequence[Sequence[float]]) -> float | None:
    columns = list(zip(*pairs, strict=True))
    if not columns or any(len(set(column)) < 2 for column in columns):
        return None
    return float(stats.spearmanr(*columns).statistic)


def _spread(scores: list[float]) -> dict[str, Any]:
    return {"mean": fmean(scores), "std": pstdev(scores), "folds": scores}
