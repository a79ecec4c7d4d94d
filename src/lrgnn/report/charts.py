"""A comparison of runs as a picture, with a panel for each dataset."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from lrgnn.report.comparison import Comparison, Entry
from lrgnn.report.paired import critical_difference, ranks_differ
from lrgnn.report.plots import BLUE, column_figure, literal, to_png
from lrgnn.report.text import unit

_BAR = "#9db9d8"
_NAME_WIDTH = 26  # characters in a line of a method's name


def draw_comparison(comparison: Comparison) -> bytes:
    """A bar for each method, as in the paper's Figures 2, 7, 9 and 10."""
    names, count = list(map(_wrapped, comparison.rows)), len(comparison.datasets)
    figure = column_figure(count * (0.75 + _height(names)))
    for index, dataset in enumerate(comparison.datasets, start=1):
        axes = figure.add_subplot(count, 1, index, title=literal(dataset))
        _draw_methods(axes, comparison, dataset, names)
    return to_png(figure)


def _wrapped(name: str) -> str:
    return literal(textwrap.fill(name, _NAME_WIDTH))


def _height(names: list[str]) -> float:
    return len(names) * (0.07 + 0.11 * max(name.count("\n") + 1 for name in names))


def _draw_methods(axes: Axes, comparison: Comparison, dataset: str, names: list[str]) -> None:
    runs = {n: row[dataset] for n, row in enumerate(comparison.rows.values()) if dataset in row}
    means, spreads = (np.array([_scaled(r, s) for r in runs.values()]) for s in ("mean", "std"))
    axes.barh(
        list(runs), means, xerr=spreads, color=_BAR, error_kw={"linewidth": 0.8, "capsize": 2}
    )
    low, high = (means - spreads).min(), (means + spreads).max()
    margin = 0.15 * (high - low) or 1
    axes.set_xlim(low - margin, high + margin)
    for place, run in runs.items():
        axes.annotate(
            run.hand_made, (low - margin, place), (2, 2), textcoords="offset points", size=6
        )
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"test {comparison.measure}, ± s.d.", ylim=(len(names) - 0.5, -0.5))


def _scaled(run: Entry, statistic: str) -> float:
    return run.test[statistic] * (100 if unit(run.metric) else 1)


def draw_ranks(comparison: Comparison) -> bytes:
    """A critical-difference diagram (Demsar, 2006). A bar joins methods that do not differ."""
    ranks = sorted((comparison.average_rank(name) or 0.0, name) for name in comparison.rows)
    count, datasets = len(ranks), len(comparison.ranked_datasets)
    gap, names = critical_difference(count, datasets), [_wrapped(name) for _, name in ranks]
    ends = [max(n for n, (other, _) in enumerate(ranks) if other - rank < gap) for rank, _ in ranks]
    bars = [(n, end) for n, end in enumerate(ends) if end > n and (n == 0 or end > ends[n - 1])]
    verdict = f"bars join ranks closer than {gap:.2f}"
    if not ranks_differ([rank for rank, _ in ranks], datasets):
        bars, verdict = [], "Friedman's test finds no difference"
    figure = column_figure(0.75 + _height(names))
    axes = figure.add_subplot(ylim=(count - 0.5, -0.5), title=f"Mean rank on {datasets} datasets")
    axes.plot([rank for rank, _ in ranks], range(count), "o", color=BLUE, ms=3)
    for number, bar in enumerate(bars, start=1):
        axes.plot([1 - 0.04 * count * number] * 2, bar, "k", linewidth=2)
    axes.set_yticks(range(count), names)
    axes.set(xlabel=verdict, xticks=range(1, count + 1, 1 + count // 9))
    axes.grid(color="#e7eaed")
    return to_png(figure)
