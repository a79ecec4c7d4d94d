"""A comparison of runs as a picture, with a panel for each dataset."""

import math
from collections import defaultdict

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrgnn.report.comparison import Comparison, Entry
from lrgnn.report.paired import critical_difference
from lrgnn.report.plots import BLUE, literal, to_png
from lrgnn.report.text import unit

_COLUMNS = 3


def draw_comparison(comparison: Comparison) -> bytes:
    """Lines against depth if every method comes in several depths, or else a dot for each."""
    families: dict[str, list[dict[str, Entry]]] = defaultdict(list)
    for method, row in comparison.rows.items():
        run = next(iter(row.values()))
        families[method.replace(f"(L{run.settings['model.layers']})", "", 1)].append(row)
    by_depth = all(len(rows) > 1 for rows in families.values())

    count = len(comparison.datasets)
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    width = 4.6 * columns + (0.8 if by_depth else 0.08 * max(map(len, comparison.rows)))
    height = 3.2 if by_depth else 1.1 + 0.26 * len(comparison.rows)
    figure = Figure(figsize=(width, 0.3 + rows * height), layout="constrained")
    for index, dataset in enumerate(comparison.datasets):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(literal(dataset))
        if by_depth:
            runs = {name: [r[dataset] for r in rs if dataset in r] for name, rs in families.items()}
            _draw_depths(axes, runs, f"test {comparison.measure}")
        else:
            _draw_methods(axes, comparison, dataset, named=index % columns == 0)
    figure.supxlabel(comparison.protocol, fontsize=8)
    return to_png(figure)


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


def _draw_methods(axes: Axes, comparison: Comparison, dataset: str, named: bool) -> None:
    for place, row in enumerate(comparison.rows.values()):
        if run := row.get(dataset):
            mean, deviation = _scaled(run, "mean"), _scaled(run, "std")
            axes.errorbar(mean, place, xerr=deviation, fmt="o", color=BLUE, elinewidth=1)
            axes.annotate(run.hand_made, (mean, place), (4, 3), textcoords="offset points", size=7)
    names = [literal(method) if named else "" for method in comparison.rows]
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"test {comparison.measure}: mean ± deviation", ylim=(len(names) - 0.5, -0.5))
    axes.grid(color="#e7eaed")


def _scaled(run: Entry, statistic: str) -> float:
    return run.test[statistic] * (100 if unit(run.metric) else 1)


def draw_ranks(comparison: Comparison) -> bytes:
    """A critical-difference diagram (Demsar, 2006). A bar joins methods that do not differ."""
    ranks = sorted((comparison.average_rank(name) or 0.0, name) for name in comparison.rows)
    count, datasets = len(ranks), len(comparison.ranked_datasets)
    gap, half = critical_difference(count, datasets), math.ceil(count / 2)
    ends = [max(n for n, (other, _) in enumerate(ranks) if other - rank < gap) for rank, _ in ranks]
    bars = [(n, end) for n, end in enumerate(ends) if end > n and (n == 0 or end > ends[n - 1])]
    rows, longest = half + len(bars) / 3 + 1, max(len(name) for _, name in ranks)
    figure = Figure(figsize=(4.5 + 0.15 * longest, 1.2 + 0.28 * rows), layout="constrained")
    axes = figure.add_subplot(
        xlim=(1, count), ylim=(rows, 0), yticks=[], xticks=range(1, count + 1)
    )
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    for place, (rank, name) in enumerate(ranks):
        is_left = place < half
        x, y = (
            1 if is_left else count,
            len(bars) / 3 + 1 + (place if is_left else count - 1 - place),
        )
        axes.plot([rank, rank, x], [0, y, y], color=BLUE, linewidth=1, clip_on=False)
        axes.text(
            x,
            y,
            f" {literal(name)} ({rank:.2f}) ",
            ha="right" if is_left else "left",
            va="center",
            size=9,
        )
    for height, (first, last) in enumerate(bars, start=1):
        axes.plot(
            [ranks[first][0], ranks[last][0]], [height / 3] * 2, "k", linewidth=3, clip_on=False
        )
    axes.set_title(f"Average rank over {datasets} datasets; critical difference {gap:.2f}", size=10)
    figure.supxlabel(
        "A bar joins methods that Nemenyi's test does not tell apart at 5%.", fontsize=8
    )
    return to_png(figure)
