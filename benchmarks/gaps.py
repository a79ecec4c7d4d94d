"""The difference between two sets of scores, paired by seed."""

from collections.abc import Sequence
from statistics import fmean, stdev

from scipy import stats


def paired_gap(ours: Sequence[float], theirs: Sequence[float], digits: int = 1) -> str:
    """The mean of ours minus theirs, with its 95% interval."""
    gaps = [own - other for own, other in zip(ours, theirs, strict=True)]
    margin = stats.t.ppf(0.975, len(gaps) - 1) * stdev(gaps) / len(gaps) ** 0.5
    return f"{fmean(gaps):+.{digits}f} ± {margin:.{digits}f}"
