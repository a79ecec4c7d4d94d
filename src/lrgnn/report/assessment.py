"""How far a test score can be trusted: a constant guess, an interval, and second metrics."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from lrgnn.core.metrics import METRICS, Answers, score, sign, weighted_scores
from lrgnn.core.task import Classification, MultiLabel
from lrgnn.report.tested import TestedFold

_RESAMPLES, _AT_ONCE = 1_000, 2_000_000  # the latter in resamples x examples
_LARGE = 5_000  # From so many examples on, a fifth of the resamples will do.


def assess(folds: Sequence[TestedFold]) -> dict[str, Any]:
    task, examples = folds[0].task, len(np.unique(np.concatenate([f.examples for f in folds])))
    guesses = [fold.task.answers(constant_logits(fold), fold.targets) for fold in folds]
    count = _RESAMPLES if examples < _LARGE else _RESAMPLES // 5
    is_binary = isinstance(task, Classification) and task.outputs == 2
    others = ["f1" if is_binary and name == "macro_f1" else name for name in METRICS[task.kind]]
    with warnings.catch_warnings(action="ignore"):  # A resample may have one class.
        pairs = [_resampled(fold, guess, count) for fold, guess in zip(folds, guesses, strict=True)]
        ours, constant = np.nanmean(pairs, axis=0)
        interval = np.nanquantile(ours, [0.025, 0.975])
        lead = np.nanquantile(sign(task.metric) * (ours - constant), 0.025)
        means = {name: np.nanmean([score(name, fold.answers) for fold in folds]) for name in others}
    if isinstance(task, Classification) and task.metric == "accuracy":  # It holds at 100% too.
        right = round(means["accuracy"] * examples)
        interval = stats.binomtest(right, examples).proportion_ci(method="wilson")
    return {
        "examples": examples,
        "interval": list(map(float, interval)),
        "constant": float(np.mean([score(task.metric, guess) for guess in guesses])),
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


def _resampled(fold: TestedFold, guess: Answers, count: int) -> np.ndarray:
    """[2, count]: the model's scores and the guess's. The same test set is resampled alike."""
    size, random = len(fold.examples), np.random.default_rng(fold.examples[:100])
    scores = []
    for part in np.array_split(np.arange(count), 1 + count * size // _AT_ONCE):
        weights = random.multinomial(size, np.full(size, 1 / size), len(part)).astype(float)
        scores.append(
            [weighted_scores(fold.task.metric, a, weights) for a in (fold.answers, guess)]
        )
    return np.concatenate(scores, axis=1)
