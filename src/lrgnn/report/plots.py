"""The pictures of a run, as PNG bytes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from lrgnn.core.files import write_atomically

RED, BLUE = "#c8372d", "#35618f"
_COLUMN = 3.4  # inches: one column of a paper


def column_figure(height: float) -> Figure:
    """For a picture that is saved as a file, and may go into a paper at its own size."""
    return Figure(figsize=(_COLUMN, height), layout="constrained", dpi=200)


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


def draw_sizes(candidates: Sequence[tuple[int, float]], metric: str, limit: int | None) -> bytes:
    """Each candidate's parameters and validation score. The first is the chosen one."""
    axes = Figure(figsize=(5.5, 3.4), layout="constrained").add_subplot()
    axes.scatter(*np.array(candidates[1:]).T, color=BLUE, label="candidates")
    axes.scatter(*candidates[0], color=RED, label="chosen")
    if limit:
        axes.axvline(limit, color="grey", linestyle="--", label="search.max_parameters")
    axes.set(
        xlabel="parameters", ylabel=f"validation {metric}", xlim=(0, 1.05 * axes.get_xlim()[1])
    )
    axes.legend(fontsize=8)
    return to_png(cast(Figure, axes.figure))


def draw_influence(shares: Sequence[float]) -> bytes:
    figure = Figure(figsize=(5.5, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="hops from the node", ylabel="share of the influence")
    axes.bar(range(len(shares)), shares, color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return to_png(figure)


def plot_steps(axes: Axes, values: Sequence[float], step: str, **style: object) -> None:
    marker = "." if np.isfinite(values).sum() < 5 else ""  # a single epoch draws no line
    axes.plot(range(1, len(values) + 1), values, marker=marker, **style)  # type: ignore[arg-type]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, nbins=6))
    axes.set_xlabel(step)


def literal(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib would read it as mathematics


class Picture(bytes):
    """A PNG that remembers its figure, so that it can be saved as a PDF too."""

    figure: Figure


def to_png(figure: Figure) -> bytes:
    if figure.get_figwidth() == _COLUMN:  # Print takes smaller letters than a page does.
        for axes in figure.axes:
            axes.tick_params(labelsize=7 if len(figure.axes) < 6 else 6, length=2, pad=1.5)
        for text in figure.findobj(Text):
            text.set_fontsize(min(8.0, float(text.get_fontsize())))
    picture = Picture(_rendered(figure, "png"))
    picture.figure = figure
    return picture


def write_picture(path: Path, picture: bytes) -> None:
    write_atomically(path, picture)
    if isinstance(picture, Picture):
        with rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default Type 3 fonts.
            write_atomically(path.with_suffix(".pdf"), _rendered(picture.figure, "pdf"))


def _rendered(figure: Figure, kind: str) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The font lacks a letter of a user's name.
        figure.savefig(content := io.BytesIO(), format=kind)
    return content.getvalue()
