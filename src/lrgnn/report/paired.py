"""The difference between two methods on the same folds, with one seed each or several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

Scores = Sequence[Sequence[float]]  # [seeds, folds]


class Difference(NamedTuple):
    mean: float
    reach: float  # half the width of its 95% interval
    p: float  # two-sided


def difference(first: Scores, second: Scores, overlap: float = 0.0) -> Difference:
    """The mean of `first` minus that of `second`, by a t-test that is paired by fold.

    Folds share training examples, so their differences vary less than independent ones would.
    Nadeau and Bengio (2003) correct for that with `overlap`: the size of a test set over that of
    a training set. Pairing cannot see a lucky seed, whose architecture is the same on every fold,
    so the variance of each method's seeds is added. The noise of one training is then counted
    twice, which errs on the wide side. Degrees of freedom are Welch's.
    """
    ours, theirs = np.array(first), np.array(second)
    by_fold = ours.mean(axis=0) - theirs.mean(axis=0)
    samples = [(by_fold, overlap), (ours.mean(axis=1), 0.0), (theirs.mean(axis=1), 0.0)]
    samples = [(values, extra) for values, extra in samples if len(values) > 1]
    variances = np.array(
        [values.var(ddof=1) * (1 / len(values) + extra) for values, extra in samples]
    )
    freedoms = [len(values) - 1 for values, _ in samples]
    return _t_test(float(by_fold.mean()), variances, freedoms)


def difference_on_one_test_set(
    first: Sequence[float], second: Sequence[float], resampled: Sequence[float], groups: int
) -> Difference:
    """The same for the scores of each method's seeds and repeats.

    They all share the test set's luck, so it counts once, however many they are. `resampled` has
    the difference of their means when the test set's `groups` are drawn anew.
    """
    seeds = [np.array(scores) for scores in (first, second) if len(scores) > 1]
    variances = [np.var(resampled, ddof=1), *(each.var(ddof=1) / len(each) for each in seeds)]
    freedoms = [min(groups, len(resampled)) - 1, *(len(each) - 1 for each in seeds)]
    return _t_test(float(np.mean(first) - np.mean(second)), np.array(variances), freedoms)


def _t_test(mean: float, variances: np.ndarray, freedoms: Sequence[int]) -> Difference:
    if (total := variances.sum()) < 1e-24:
        return Difference(mean, 0.0, float(abs(mean) < 1e-12))
    freedom, error = 1 / ((variances / total) ** 2 / freedoms).sum(), total**0.5
    reach = stats.t.ppf(0.975, freedom) * error
    return Difference(mean, float(reach), float(2 * stats.t.sf(abs(mean) / error, freedom)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjustment for making all these comparisons."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return adjusted.clip(max=1).tolist()


def ranks_differ(mean_ranks: Sequence[float], datasets: int) -> bool:
    """Friedman's test at 5%, which must come before Nemenyi's (Demsar, 2006)."""
    methods = len(mean_ranks)
    spread = sum((rank - (methods + 1) / 2) ** 2 for rank in mean_ranks)
    statistic = 12 * datasets / (methods * (methods + 1)) * spread
    return bool(stats.chi2.sf(statistic, methods - 1) < 0.05)


def critical_difference(methods: int, datasets: int) -> float:
    """Nemenyi's at 5%: the least gap in average rank that is significant (Demsar, 2006)."""
    quantile = stats.studentized_range.ppf(0.95, methods, np.inf) / 2**0.5
    return float(quantile * (methods * (methods + 1) / (6 * datasets)) ** 0.5)
