"""A comparison of runs as a picture, with a panel for each dataset."""

import textwrap
from collections import defaultdict

from matplotlib.axes import Axes

from lrgnn.report.comparison import Comparison, Entry
from lrgnn.report.paired import critical_difference, ranks_differ
from lrgnn.report.plots import BLUE, column_figure, literal, to_png
from lrgnn.report.text import unit

_NAME_WIDTH = 26  # characters in a line of a method's name


def draw_comparison(comparison: Comparison) -> bytes:
    """Lines against depth if every method comes in several depths, or else a dot for each."""
    families: dict[str, list[dict[str, Entry]]] = defaultdict(list)
    for method, row in comparison.rows.items():
        run = next(iter(row.values()))
        families[method.replace(f"(L{run.settings['model.layers']})", "", 1)].append(row)
    by_depth = all(len(rows) > 1 for rows in families.values())

    names, count = list(map(_wrapped, comparison.rows)), len(comparison.datasets)
    figure = column_figure(count * (2.0 if by_depth else 0.75 + _height(names)))
    for index, dataset in enumerate(comparison.datasets, start=1):
        axes = figure.add_subplot(count, 1, index, title=literal(dataset))
        if by_depth:
            runs = {name: [r[dataset] for r in rs if dataset in r] for name, rs in families.items()}
            _draw_depths(axes, runs, f"test {comparison.measure}")
        else:
            _draw_methods(axes, comparison, dataset, names)
    return to_png(figure)


def _wrapped(name: str) -> str:
    return literal(textwrap.fill(name, _NAME_WIDTH))


def _height(names: list[str]) -> float:
    return len(names) * (0.07 + 0.11 * max(name.count("\n") + 1 for name in names))


def _draw_depths(axes: Axes, families: dict[str, list[Entry]], label: str) -> None:
    measured = any(run.distance is not None for runs in families.values() for run in runs)
    distances = axes.twinx() if measured else None
    for name, runs in families.items():
        depths = [int(run.settings["model.layers"]) for run in runs]
        scores = [_scaled(run, "mean") for run in runs]
        (line,) = axes.plot(depths, scores, marker="o", label=literal(name))
        if distances:
            values = [run.distance or float("nan") for run in runs]
            distances.plot(depths, values, "x--", color=line.get_color())
            distances.set_ylabel("mean distance between nodes (dashed)")
    ticks = {int(run.settings["model.layers"]) for runs in families.values() for run in runs}
    axes.set(xlabel="layers", ylabel=label, xticks=sorted(ticks))
    axes.legend(fontsize=8)


def _draw_methods(axes: Axes, comparison: Comparison, dataset: str, names: list[str]) -> None:
    for place, row in enumerate(comparison.rows.values()):
        if run := row.get(dataset):
            mean, deviation = _scaled(run, "mean"), _scaled(run, "std")
            axes.errorbar(mean, place, xerr=deviation, fmt="o", color=BLUE, elinewidth=1, ms=3)
            axes.annotate(run.hand_made, (mean, place), (4, 3), textcoords="offset points", size=7)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"test {comparison.measure}, ± s.d.", ylim=(len(names) - 0.5, -0.5))
    axes.grid(color="#e7eaed")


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
