"""The pictures of a run, as PNG bytes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

RED, BLUE = "#c8372d", "#35618f"


def draw_curves(curves: Sequence[Sequence[Mapping[str, float]]], line: str, step: str) -> bytes:
    """A panel for each metric, with a line for each seed or fold."""
    wanted = "train_loss", "validation_loss", "validation_score"
    metrics = [name for name in wanted if any(name in point for c in curves for point in c)]
    figure = Figure(figsize=(4.2 * len(metrics), 3), layout="constrained")
    for index, metric in enumerate(metrics, start=1):
        axes = figure.add_subplot(1, len(metrics), index, title=metric.replace("_", " "))
        for number, curve in enumerate(curves):
            values = [point.get(metric, math.nan) for point in curve]
            plot_steps(axes, values, step, label=f"{line} {number}", linewidth=1)
    if 1 < len(curves) <= 10:
        axes.legend(fontsize=7, ncols=2)
    return to_png(figure)


def plot_steps(axes: Axes, values: Sequence[float], step: str, **style: object) -> None:
    marker = "." if np.isfinite(values).sum() < 5 else ""  # a single epoch draws no line
    axes.plot(range(1, len(values) + 1), values, marker=marker, **style)  # type: ignore[arg-type]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, nbins=6))
    axes.set_xlabel(step)


def literal(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib would read it as mathematics


def to_png(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The font lacks a letter of a user's name.
        figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()
