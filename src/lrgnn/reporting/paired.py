"""The difference between two methods that were each run with several seeds on the same folds."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

Scores = Sequence[Sequence[float]]  # [seeds, folds]


def difference(first: Scores, second: Scores) -> tuple[float, float]:
    """The mean of `first` minus that of `second`, and half the width of its 95% interval.

    Pairing by fold removes what the folds share. It cannot see a lucky seed, whose architecture
    is the same on every fold, so the variance of each method's seeds is added. The noise of one
    training is then counted twice, which errs on the wide side. Degrees of freedom are Welch's.
    """
    ours, theirs = np.array(first), np.array(second)
    by_fold = ours.mean(axis=0) - theirs.mean(axis=0)
    samples = [s for s in (by_fold, ours.mean(axis=1), theirs.mean(axis=1)) if len(s) > 1]
    counts = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) / counts
    if not (total := variances.sum()):
        return float(by_fold.mean()), 0.0
    freedom = 1 / ((variances / total) ** 2 / (counts - 1)).sum()
    return float(by_fold.mean()), float(stats.t.ppf(0.975, freedom) * total**0.5)
