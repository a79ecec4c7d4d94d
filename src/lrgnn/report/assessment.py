"""How far a test score can be trusted: its interval, a constant guess, and the control."""

import warnings
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from scipy import stats

from lrgnn.core.metrics import METRICS, Answers, score, weighted_scores
from lrgnn.core.task import Classification, Regression
from lrgnn.report.paired import difference
from lrgnn.report.tested import TestedFold

_RESAMPLES, _AT_ONCE = 1_000, 2_000_000  # the latter in resamples x examples
_FEWEST_GROUPS, _FEWEST_HITS = 20, 5  # Resampling fewer gives intervals that are too narrow.
_KEPT = 200  # resamples, in result.json
_BINS = 10  # of confidence, for the calibration error
_LARGE = 5_000  # From so many examples on, a fifth of the resamples will do.


def assess(folds: Sequence[TestedFold]) -> dict[str, Any]:
    task, answers = folds[0].task, [fold.answers for fold in folds]
    guesses = list(map(_constant_answers, folds))
    is_binary = isinstance(task, Classification) and task.outputs == 2
    others = ["f1" if is_binary and name == "macro_f1" else name for name in METRICS[task.kind]]
    examples, groups = (_distinct(folds, part) for part in ("examples", "groups"))
    with warnings.catch_warnings(action="ignore"):  # A resample may have one class.
        ours, constant = _resampled(folds, answers, guesses)
        interval = np.nanquantile(ours, [0.025, 0.975])
        lead = np.nanquantile(task.sign * (ours - constant), 0.025)
        means = {name: np.nanmean([score(name, each) for each in answers]) for name in others}
    if isinstance(task, Classification) and task.metric == "accuracy":
        # Wilson's holds near 100% too. It counts as many examples as would vary as much.
        right, variance = means["accuracy"], ours.var()
        worth = right * (1 - right) / variance if variance > 1e-12 else 0
        count = round(np.clip(worth, 0 if worth else len(groups), len(examples)))
        count = count if len(groups) < len(examples) else len(examples)
        interval = stats.binomtest(round(right * count), count).proportion_ci(method="wilson")
    is_one_set = len({fold.examples.tobytes() for fold in folds}) == 1
    is_sound = _can_be_resampled(folds) and np.isfinite(interval).all()
    return {
        "examples": len(examples),
        "groups": len(groups),
        "interval": list(map(float, interval)) if is_sound else None,
        # Runs on one test set draw the same resamples, so a report can pair them.
        "resampled": np.nan_to_num(ours[:_KEPT], nan=float(np.nanmean(ours))).round(6).tolist()
        if is_sound and is_one_set
        else None,
        "constant": finite(fmean(score(task.metric, guess) for guess in guesses)),
        "at_chance": True if lead <= 0 else False if is_sound else None,  # None: too few to say
        "metrics": {k: float(v) for k, v in means.items() if k != task.metric and np.isfinite(v)},
    }


def against_control(found: Sequence[TestedFold], control: Sequence[TestedFold]) -> dict[str, Any]:
    """The found network's score minus the control's, with its 95% interval and the verdict."""
    metric, answers = found[0].task.metric, [[f.answers for f in each] for each in (found, control)]
    ours, theirs = ([score(metric, each) for each in folds] for folds in answers)
    gap, interval = float(np.mean(ours) - np.mean(theirs)), None
    if len({fold.examples.tobytes() for fold in found}) > 2:
        reach = difference([ours], [theirs], overlap=1 / (len(found) - 2)).reach
        interval = [gap - reach, gap + reach]
    elif _can_be_resampled(found):  # One test set has no folds to pair, but its groups.
        with warnings.catch_warnings(action="ignore"):
            gaps = np.subtract(*_resampled(found, *answers))
        interval = np.nanquantile(gaps, [0.025, 0.975]).tolist()
    leads = [found[0].task.sign * end for end in interval or [0]]
    verdict = "win" if min(leads) > 0 else "loss" if max(leads) < 0 else "undecided"
    return {"difference": gap, "interval": interval, "verdict": verdict}


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _distinct(folds: Sequence[TestedFold], part: str) -> np.ndarray:
    return np.unique(np.concatenate([getattr(fold, part) for fold in folds]))


def _can_be_resampled(folds: Sequence[TestedFold]) -> bool:
    groups = np.concatenate([fold.groups for fold in folds])
    truth = np.concatenate([fold.answers.truth for fold in folds])
    if len(np.unique(groups)) < _FEWEST_GROUPS or isinstance(folds[0].task, Regression):
        return len(np.unique(groups)) >= _FEWEST_GROUPS
    # Some class or label must have enough groups on either side.
    sides = ([groups[column == side] for side in (0, 1)] for column in truth.T)
    return any(min(len(np.unique(each)) for each in pair) >= _FEWEST_HITS for pair in sides)


def _resampled(folds: Sequence[TestedFold], *methods: Sequence[Answers]) -> np.ndarray:
    """[methods, resamples]: the mean score over the folds, when whole groups are drawn anew."""
    groups, random, parts = _distinct(folds, "groups"), np.random.default_rng(0), []
    is_quick = len(groups) < _LARGE and "." not in folds[0].task.metric
    count = _RESAMPLES if is_quick else _RESAMPLES // 5
    size = max(len(groups), *(len(fold.groups) for fold in folds))
    for part in np.array_split(np.arange(count), min(count, 1 + count * size // _AT_ONCE)):
        drawn = random.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), len(part))
        weights = [drawn[:, groups.searchsorted(fold.groups)].astype(float) for fold in folds]
        scores = partial(weighted_scores, folds[0].task.metric)
        parts.append([np.nanmean(list(map(scores, each, weights)), axis=0) for each in methods])
    return np.concatenate(parts, axis=1)


def _constant_answers(fold: TestedFold) -> Answers:
    guess = fold.task.constant_logits(fold.training_targets)
    return fold.task.answers(guess.expand(len(fold.examples), -1), fold.targets)


def calibration_summary(tested: Sequence[TestedFold]) -> dict[str, float] | None:
    """The mean probability given to the likeliest class, how often that is right, and their gap."""
    if isinstance(task := tested[0].task, Regression):
        return None
    predicted = task.expected(torch.cat([fold.logits for fold in tested]))
    truth = task.encoded(torch.cat([fold.targets for fold in tested]))
    if isinstance(task, Classification):
        sure, right = predicted.amax(dim=1), predicted.argmax(dim=1) == truth.argmax(dim=1)
    else:
        predicted, truth = predicted[~truth.isnan()], truth[~truth.isnan()]
        sure, right = predicted.maximum(1 - predicted), (predicted > 0.5) == (truth > 0)
    bins = (sure * _BINS).long().clamp(max=_BINS - 1)
    gaps = torch.bincount(bins, sure - right.float())
    return {
        "confidence": float(sure.mean()),
        "right": float(right.float().mean()),
        "error": float(gaps.abs().sum() / len(sure)),
    }
