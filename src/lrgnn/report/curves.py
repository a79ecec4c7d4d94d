"""The score against each numeric key that a sweep varied, as in the paper's Figures 4 and 5."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from lrgnn.report.comparison import Entry, grouped, mean_of
from lrgnn.report.labels import key_in_words, option_in_words
from lrgnn.report.plots import column_figure, literal, to_png
from lrgnn.report.text import unit

_NO_METHOD = "seed", "cores", "label", "dataset", "reference", "logger", "device", "worker"
_SIZE = re.compile(r"\(L\d+\)| B\d+C\d+")  # in a method's name
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PANEL = ["key", "dataset", "protocol", "metric"]
_WIDE_RANGE = 8  # The axis is logarithmic if its values span more than this factor.


def curve_points(runs: Sequence[Entry]) -> pd.DataFrame:
    """The content of curves.csv. A point pools the runs that differ only in their seed."""
    points: list[dict[str, Any]] = []
    for panel in grouped(runs, lambda run: (run.dataset, run.protocol, run.metric)):
        keys = dict.fromkeys(key for run in panel for key in run.options if key not in _NO_METHOD)
        varied = [key for key in keys if len({run.options.get(key) for run in panel}) > 1]
        for key in varied:
            own = list(_points(panel, key, [other for other in varied if other != key]))
            if len(own) > len({point["method"] for point in own}):  # Some line has two points.
                points += own
    return pd.DataFrame(points)


def _points(runs: Sequence[Entry], key: str, others: Sequence[str]) -> Iterator[dict[str, Any]]:
    def method(run: Entry) -> str:
        further = [each for each in others if each in run.options]
        named = [] if run.is_labelled else ["model", "variant"]  # by the method's own name
        words = (option_in_words(k, run.options[k]) for k in further if k not in named)
        return ", ".join([_SIZE.sub("", run.method), *words])

    numeric = [run for run in runs if _NUMBER.fullmatch(run.options.get(key, ""))]
    numeric.sort(key=lambda run: (method(run), float(run.options[key])))
    for seeds in grouped(numeric, lambda run: (method(run), float(run.options[key]))):
        run, distances = mean_of(seeds), [each.distance for each in seeds]
        yield {
            **dict(zip(_PANEL, (key, run.dataset, run.protocol, run.metric), strict=True)),
            "method": method(run),
            "value": float(run.options[key]),
            "mean": run.test["mean"],
            "std": run.test["std"],
            "seeds": len(seeds),
            "depth": run.depth,
            "distance": math.nan if None in distances else fmean(filter(None, distances)),
        }


def draw_curves_by_key(points: pd.DataFrame) -> bytes:
    """A panel for each key and dataset, with a line for each method."""
    panels = list(points.groupby(_PANEL, sort=False))
    methods = list(dict.fromkeys(points.method))
    names = [literal(textwrap.fill(method, 48)) for method in methods]
    legend_height = 0.15 * sum(name.count("\n") + 1 for name in names)
    figure, handles = column_figure(1.7 * len(panels) + 0.35 + legend_height), dict[str, Any]()
    for place, (_, panel) in enumerate(panels, start=1):
        axes = figure.add_subplot(len(panels), 1, place)
        handles |= _draw_panel(axes, panel, methods)
    lines = [handles[each] for each in methods]
    note = "Error bars: s.d. over folds and seeds"
    figure.legend(lines, names, title=note, loc="outside lower center", frameon=False)
    return to_png(figure)


def _draw_panel(axes: Axes, panel: pd.DataFrame, methods: Sequence[str]) -> dict[str, Any]:
    first, ticks, handles = panel.iloc[0], sorted(set(panel.value)), {}
    scale = 100 if unit(first.metric) else 1
    distances = axes.twinx() if panel.distance.notna().any() else None
    for method, line in panel.groupby("method"):
        colour = f"C{methods.index(str(method)) % 10}"
        style: Any = {"color": colour, "marker": "o", "ms": 3, "capsize": 2, "elinewidth": 0.7}
        handles[str(method)] = axes.errorbar(
            line.value, scale * line["mean"], scale * line["std"], **style
        )
        if distances:
            distances.plot(line.value, line.distance, "x--", color=colour)
            distances.set_ylabel("node distance (dashed)")
    if ticks[0] > 0 and ticks[-1] > _WIDE_RANGE * ticks[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    measure = f"test {first.metric} {unit(first.metric)}".strip()
    axes.set(title=literal(first.dataset), xlabel=literal(key_in_words(first.key)), ylabel=measure)
    axes.grid(color="#e7eaed")
    return handles
