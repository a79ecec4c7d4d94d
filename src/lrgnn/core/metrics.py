"""Every score: of one set of predictions, or of many resamples of it at once.

scikit-learn's functions would take a thousand calls for an interval. The tests hold these to them.
"""

import inspect
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.core.specs import resolve

METRICS = {  # The first of each is the default.
    "classification": (
        *("accuracy", "roc_auc", "average_precision"),
        *("balanced_accuracy", "macro_f1", "mcc"),
    ),
    "multilabel": ("roc_auc", "average_precision", "micro_f1", "macro_f1", "accuracy"),
    "regression": ("rmse", "mae", "r2", "spearman"),
}
KNOWN_METRICS = tuple(dict.fromkeys(name for names in METRICS.values() for name in names))


RANKINGS = "roc_auc", "average_precision"
SHARES = *RANKINGS, "accuracy", "balanced_accuracy", "micro_f1", "macro_f1", "f1"  # shown in %


class Answers(NamedTuple):
    """[examples, outputs] each. Of two classes the second is the positive one."""

    kind: str  # of the task
    predicted: np.ndarray  # probabilities of classes, logits of labels, or measurements
    truth: np.ndarray  # one-hot, 0 or 1, or measurements; NaN where missing

    def questions(self) -> tuple[np.ndarray, np.ndarray]:
        """`predicted` and `truth`, with a column for each yes-or-no question."""
        first = int(self.kind == "classification" and self.truth.shape[1] == 2)
        return self.predicted[:, first:], self.truth[:, first:]

    def decisions(self) -> np.ndarray:
        """Whether each class or label is said to hold."""
        if self.kind == "classification":
            return np.arange(self.truth.shape[1]) == self.predicted.argmax(axis=1, keepdims=True)
        return (self.predicted > 0) & np.isfinite(self.truth)


def sign(metric: str) -> int:
    """Scores times this are better the higher they are. A task knows that of a user's metric."""
    return -1 if metric in ("rmse", "mae") else 1


def is_perfect(metric: str, score: float | None) -> bool:
    return _ends_at_one(metric) and score == 1


def _ends_at_one(metric: str) -> bool:
    return metric in KNOWN_METRICS and sign(metric) > 0


def standard_error(metric: str, score: float, examples: int) -> float:
    """Roughly, that of the difference between two networks' scores on the same examples."""
    return 0.25 / examples**0.5 * (1 if _ends_at_one(metric) else 2 * abs(score))


def score(metric: str, answers: Answers) -> float:
    return float(weighted_scores(metric, answers, np.ones((1, len(answers.truth))))[0])


def weighted_scores(metric: str, answers: Answers, weights: np.ndarray) -> np.ndarray:
    """A score for each row of `weights`, which counts each example.

    It is the mean over the columns that have one, and NaN if none has.
    """
    with warnings.catch_warnings(action="ignore"):
        if "." in metric:
            rows = (np.arange(len(counts)).repeat(counts) for counts in weights.astype(int))
            return np.array([_by_function(metric, answers, each) for each in rows])
        if answers.kind == "regression":
            return np.nanmean(_of_measurements(metric, answers, weights), axis=1)
        if metric not in RANKINGS:
            return _of_decisions(metric, answers, weights)
        predicted, truth = answers.questions()
        columns = zip(predicted.T, truth.T, np.isfinite(truth.T), strict=True)
        found = [_of_ranking(metric, p[k], t[k], weights[:, k]) for p, t, k in columns if k.any()]
        return np.nanmean(found, axis=0)


def is_cost(metric: str, answers: Answers) -> bool:
    """Whether a user's function gives right answers a lower score than wrong ones."""
    truth = np.nan_to_num(answers.truth)
    wrong = truth[::-1] * 0.5 + 3 * truth.std()
    if answers.kind == "classification":
        truth, wrong = (0.98 * t + 0.02 / t.shape[1] for t in (truth, np.roll(truth, 1, axis=1)))
    elif answers.kind == "multilabel":
        truth, wrong = 8 * truth - 4, 4 - 8 * truth
    rows = np.arange(len(truth))
    good, bad = (
        _by_function(metric, answers._replace(predicted=each), rows, ()) for each in (truth, wrong)
    )
    if not (good < bad or good > bad):
        raise UserError(f"it scores right answers {good:g} and wrong ones {bad:g}.")
    return good < bad


def _by_function(
    metric: str, answers: Answers, rows: np.ndarray, allowed: Any = ValueError
) -> float:
    """`function(truth, predicted)`, as scikit-learn's are called; the mean over any columns."""
    function, predicted, truth = resolve(metric), answers.predicted[rows], answers.truth[rows]
    second = [*inspect.signature(function).parameters, "", ""][1]
    is_soft = "score" in second or "prob" in second or metric.endswith("log_loss")
    if answers.kind == "classification":
        soft = predicted[:, 1] if truth.shape[1] == 2 else predicted
        pairs = [(truth.argmax(axis=1), soft if is_soft else predicted.argmax(axis=1))]
    else:
        if answers.kind == "multilabel":
            predicted = 1 / (1 + np.exp(-predicted)) if is_soft else (predicted > 0).astype(int)
        columns = zip(truth.T, predicted.T, np.isfinite(truth.T), strict=True)
        pairs = [(t[known], p[known]) for t, p, known in columns if known.any()]
    scores = []
    for pair in pairs:
        with suppress(allowed):  # A resample may have one class.
            scores.append(float(function(*pair)))
    return float(np.nanmean(scores))


def _of_measurements(metric: str, answers: Answers, weights: np.ndarray) -> np.ndarray:
    def mean(values: np.ndarray) -> np.ndarray:
        return (weights @ np.nan_to_num(values)) / (weights @ ~np.isnan(values))

    _, predicted, truth = answers
    if metric == "spearman":
        drawn = (np.arange(len(truth)).repeat(counts) for counts in weights.astype(int))
        return np.array([list(map(_spearman, predicted[d].T, truth[d].T)) for d in drawn])
    if metric == "mae":
        return mean(abs(predicted - truth))
    squares, centred = mean((predicted - truth) ** 2), truth - np.nanmean(truth, axis=0)
    variances = mean(centred**2) - mean(centred) ** 2
    return (
        squares**0.5 if metric == "rmse" else 1 - squares / np.where(variances, variances, np.nan)
    )


def _spearman(predicted: np.ndarray, truth: np.ndarray) -> float:
    from scipy.stats import spearmanr  # not at the top: --help must not wait for it

    predicted, truth = predicted[known := np.isfinite(truth)], truth[known]
    return 0.0 if len(np.unique(predicted)) == 1 else spearmanr(predicted, truth).statistic


def _of_decisions(metric: str, answers: Answers, weights: np.ndarray) -> np.ndarray:
    said, truth = answers.decisions(), answers.truth
    hits, called, present = (weights @ each for each in (said & (truth == 1), said, truth == 1))
    if metric == "accuracy" and answers.kind == "multilabel":
        return (weights @ (said == truth).sum(axis=1)) / (weights @ np.isfinite(truth).sum(axis=1))
    if metric in ("accuracy", "micro_f1"):  # Of classes, the two are the same.
        both = np.maximum(1, (called + present).sum(axis=1))
        return np.where(weights.any(axis=1), 2 * hits.sum(axis=1) / both, np.nan)
    if metric == "mcc":  # Gorodkin's form, for any number of classes
        total = present.sum(axis=1)
        spread = (total**2 - (called**2).sum(axis=1)) * (total**2 - (present**2).sum(axis=1))
        gain = hits.sum(axis=1) * total - (called * present).sum(axis=1)
        return np.where(total, np.nan_to_num(gain / spread**0.5), np.nan)
    if metric == "balanced_accuracy":
        return np.nanmean(hits / present, axis=1)
    f1 = 2 * hits / (called + present)
    return f1[:, 1] if metric == "f1" else np.nanmean(f1, axis=1)


def _of_ranking(
    metric: str, margins: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    order = np.argsort(-margins)
    ties = np.flatnonzero(np.diff(margins[order], prepend=np.inf))
    yes, no = (np.add.reduceat((weights * p)[:, order], ties, axis=1) for p in (truth, 1 - truth))
    above, hits = yes.cumsum(axis=1), np.where(no.any(axis=1), yes.sum(axis=1), np.nan)
    if metric == "roc_auc":
        return (no * (above - yes / 2)).sum(axis=1) / (no.sum(axis=1) * hits)
    return np.nansum(yes * above / (above + no.cumsum(axis=1)), axis=1) / hits
