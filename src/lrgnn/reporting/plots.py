"""The pictures of a run, as PNG bytes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lrgnn.core.space import Decision, SearchSpace, Weights
from lrgnn.learners.lrgnn.space import ON, READOUT, LrgnnSpace
from lrgnn.search.history import Epoch

RED, BLUE = "#c8372d", "#35618f"
_COLUMNS = 4
_MAX_PANELS = 40
_COLOURS, _DASHES = 10, ("-", "--", ":", "-.")


def draw_connections(space: LrgnnSpace, weights: Weights) -> bytes:
    figure = Figure(figsize=(5, 1 + 3 * min(4, len(space.distinct_cells))), layout="constrained")
    _draw_heat_map(figure.add_subplot(), space, weights)
    return to_png(figure)


def _draw_heat_map(axes: Axes, space: LrgnnSpace, weights: Weights) -> None:
    nodes = [node for cell in space.distinct_cells for node in cell]
    grid = np.full((len(nodes), len(space.cells[0])), np.nan)
    for row, node in enumerate(nodes):
        grid[row, : node.index] = [weights[name][ON] for name in node.connections]
    reach = max(0.01, float(np.nanmax(np.abs(grid - 0.5))))
    image = axes.imshow(grid, cmap="RdBu", vmin=0.5 - reach, vmax=0.5 + reach, aspect="auto")
    axes.figure.colorbar(image, ax=axes)
    step = math.ceil(len(nodes) / 16)
    axes.set_yticks(range(0, len(nodes), step), [str(node.index) for node in nodes[::step]])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="from node", ylabel="to node", title="final weight of ON")


def draw_alpha(space: SearchSpace, history: Sequence[Epoch], title: str, step: str) -> bytes:
    """Connections in two panels, then a panel for each other open decision. `step` names x."""
    open_decisions = [d for d in space.decisions if d.kind != "connection" and len(d.options) > 1]
    shown = sorted(open_decisions, key=lambda d: d.name != READOUT)[:_MAX_PANELS]
    count = len(shown) + 2 * isinstance(space, LrgnnSpace)
    columns = min(_COLUMNS, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(3.3 * columns, 0.4 + 2.5 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]

    def trace(axes: Axes, decision: Decision, option: str, **style: object) -> None:
        weights = [epoch.weights[decision.name][option] for epoch in history]
        _plot(axes, weights, step, **style)

    for decision in space.decisions:
        if decision.kind == "connection":
            ends_on = history[-1].weights[decision.name][ON] >= 0.5
            trace(panels[0], decision, ON, color=BLUE if ends_on else RED, linewidth=0.7)
    if isinstance(space, LrgnnSpace):
        panels[0].set_title("connections: weight of ON")
        _draw_heat_map(panels[1], space, history[-1].weights)
    explained = set()
    # An op looks the same in every panel, whether or not that panel offers `zero` before it.
    narrow_first = sorted((decision.options for decision in shown), key=len)
    places = {option: place for options in narrow_first for place, option in enumerate(options)}
    for axes, decision in zip(panels[count - len(shown) :], shown, strict=True):
        for option in decision.options:
            turn, colour = divmod(places[option], _COLOURS)
            trace(axes, decision, option, label=option, color=f"C{colour}", ls=_DASHES[turn])
        final = history[-1].weights[decision.name]
        axes.set_title(f"{decision.name.replace('_', ' ')}: {max(final, key=final.__getitem__)}")
        if decision.options not in explained:
            axes.legend(fontsize=7, ncols=2)
            explained.add(decision.options)
    left_out = len(open_decisions) - len(shown)
    figure.suptitle(title + (f" ({left_out} more decisions in alpha.csv)" if left_out else ""))
    return to_png(figure)


def draw_curves(curves: Sequence[Sequence[Mapping[str, float]]], line: str, step: str) -> bytes:
    """A panel for each metric, with a line for each seed or fold."""
    wanted = "train_loss", "validation_loss", "validation_score"
    metrics = [name for name in wanted if any(name in point for c in curves for point in c)]
    figure = Figure(figsize=(4.2 * len(metrics), 3), layout="constrained")
    for index, metric in enumerate(metrics, start=1):
        axes = figure.add_subplot(1, len(metrics), index, title=metric.replace("_", " "))
        for number, curve in enumerate(curves):
            values = [point.get(metric, math.nan) for point in curve]
            _plot(axes, values, step, label=f"{line} {number}", linewidth=1)
    if 1 < len(curves) <= 10:
        axes.legend(fontsize=7, ncols=2)
    return to_png(figure)


def _plot(axes: Axes, values: Sequence[float], step: str, **style: object) -> None:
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
