"""How far a test score can be trusted: a constant guess, an interval, and second metrics."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import stats
from sklearn import metrics
from torch import Tensor

from lrgnn.core.metrics import METRICS, sign
from lrgnn.core.task import Classification, MultiLabel, Regression, Task
from lrgnn.report.tested import TestedFold

_RESAMPLES, _AT_ONCE = 1_000, 2_000_000  # the latter in resamples x examples
_LARGE = 5_000  # From so many examples on, a fifth of the resamples will do.


def assess(folds: Sequence[TestedFold]) -> dict[str, Any]:
    task, examples = (
        folds[0].task,
        len(np.unique(np.concatenate([fold.examples for fold in folds]))),
    )
    guesses = [constant_logits(fold) for fold in folds]
    count = _RESAMPLES if examples < _LARGE else _RESAMPLES // 5
    with warnings.catch_warnings(action="ignore"):  # A resample may have one class.
        pairs = [_resampled(fold, guess, count) for fold, guess in zip(folds, guesses, strict=True)]
        ours, constant = np.nanmean(pairs, axis=0)
        interval = np.nanquantile(ours, [0.025, 0.975])
        lead = np.nanquantile(sign(task.metric) * (ours - constant), 0.025)
        second = [dict(_second_metrics(fold)) for fold in folds]
        means = {name: np.nanmean([each[name] for each in second]) for name in second[0]}
    if (
        isinstance(task, Classification) and task.metric == "accuracy"
    ):  # Wilson's holds at 100% too.
        right = np.mean([task.score(fold.logits, fold.targets) for fold in folds]) * examples
        interval = stats.binomtest(round(right), examples).proportion_ci(method="wilson")
    return {
        "examples": examples,
        "interval": list(map(float, interval)),
        "constant": float(
            np.mean([f.task.score(g, f.targets) for f, g in zip(folds, guesses, strict=True)])
        ),
        "at_chance": bool(lead <= 0),
        "metrics": {k: float(v) for k, v in means.items() if k != task.metric and np.isfinite(v)},
    }


def constant_logits(fold: TestedFold) -> Tensor:
    """The best guess from the training set's targets alone."""
    task, seen = fold.task, np.ma.masked_invalid(fold.training_targets)
    if isinstance(task, Classification):
        guess = np.log(np.bincount(fold.training_targets, minlength=task.outputs) + 1e-9)
    elif isinstance(task, MultiLabel):
        guess = (seen.mean(axis=0) - 0.5).filled(0)
    else:
        middle = np.ma.median(seen, axis=0) if task.metric == "mae" else seen.mean(axis=0)
        guess = ((middle - task.means) / task.scales).filled(0)
    return torch.from_numpy(guess).expand(len(fold.examples), -1)


def _resampled(fold: TestedFold, guess: Tensor, count: int) -> np.ndarray:
    """[2, count]: the model's scores and the guess's. The same test set is resampled alike."""
    size, random = len(fold.examples), np.random.default_rng(fold.examples[:100])
    scores = []
    for part in np.array_split(np.arange(count), 1 + count * size // _AT_ONCE):
        weights = random.multinomial(size, np.full(size, 1 / size), len(part)).astype(float)
        scores.append(
            [
                weighted_scores(fold.task, each, fold.targets, weights)
                for each in (fold.logits, guess)
            ]
        )
    return np.concatenate(scores, axis=1)


def weighted_scores(task: Task, logits: Tensor, targets: Tensor, weights: np.ndarray) -> np.ndarray:
    """The task's score under each row of `weights`, which counts each example. All at once."""

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights @ np.nan_to_num(values)) / (weights @ np.isfinite(values))

    if isinstance(task, Regression):
        errors = (task.in_units(logits) - targets).abs().numpy()
        return np.nanmean(mean(errors) if task.metric == "mae" else mean(errors**2) ** 0.5, axis=1)
    if isinstance(task, Classification) and task.metric == "accuracy":
        return mean((logits.argmax(dim=1) == targets).double().numpy())
    margins, truth = margins_and_truth(task, logits, targets)
    known, predicted = np.isfinite(truth), margins > 0
    if task.metric == "accuracy":
        return (weights @ (predicted == truth).sum(axis=1)) / (weights @ known.sum(axis=1))
    if task.metric == "micro_f1":
        hits, called = (
            (predicted & (truth == 1)).sum(axis=1),
            (predicted & known).sum(axis=1) + (truth == 1).sum(axis=1),
        )
        return 2 * (weights @ hits) / np.maximum(1, weights @ called)
    columns = zip(margins.T, truth.T, known.T, strict=True)
    return np.nanmean(
        [_ranking(task.metric, m[k], t[k], weights[:, k]) for m, t, k in columns if k.any()], axis=0
    )


def margins_and_truth(task: Task, logits: Tensor, targets: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """A column for each yes-or-no question. A margin above 0 says yes."""
    if not isinstance(task, Classification):
        return logits.double().numpy(), targets.double().numpy()
    first = 1 if task.outputs == 2 else 0
    margins = logits.double().softmax(dim=1).numpy() - 0.5
    return margins[:, first:], np.eye(task.outputs)[targets.numpy()][:, first:]


def _ranking(
    metric: str, margins: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    order = np.argsort(-margins)
    ties = np.flatnonzero(np.diff(margins[order], prepend=np.inf))
    yes, no = (
        np.add.reduceat((weights * part)[:, order], ties, axis=1) for part in (truth, 1 - truth)
    )
    above, both = yes.cumsum(axis=1), np.where(no.any(axis=1), 1, np.nan) / yes.sum(axis=1)
    if metric == "roc_auc":
        return both * (no * (above - yes / 2)).sum(axis=1) / no.sum(axis=1)
    return both * np.nansum(yes * above / (above + no.cumsum(axis=1)), axis=1)


def _second_metrics(fold: TestedFold) -> Iterator[tuple[str, float]]:
    task, once = fold.task, np.ones((1, len(fold.examples)))
    metric: Any
    for metric in METRICS[task.kind]:
        yield (
            metric,
            weighted_scores(replace(task, metric=metric), fold.logits, fold.targets, once)[0],
        )
    if isinstance(task, Classification):
        pair = fold.targets.numpy(), fold.logits.argmax(dim=1).numpy()
        yield "balanced_accuracy", metrics.balanced_accuracy_score(*pair)
        average = "binary" if task.outputs == 2 else "macro"
        yield "f1" if task.outputs == 2 else "macro_f1", metrics.f1_score(*pair, average=average)
    elif isinstance(task, Regression):
        predicted, truth = task.in_units(fold.logits).numpy(), fold.targets.numpy()
        pairs = [
            (t[k], s[k])
            for t, s, k in zip(truth.T, predicted.T, np.isfinite(truth.T), strict=True)
            if k.sum() > 1
        ]
        yield "r2", np.mean([metrics.r2_score(*pair) for pair in pairs])
        yield "spearman", np.mean([stats.spearmanr(*pair).statistic for pair in pairs])
