"""The pictures of a run, as PNG bytes."""

import io
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from lrgnn.models.lrgnn_space import ON, READOUT, Cell, LrgnnSpace, longest_path, used_nodes
from lrgnn.search.history import Epoch
from lrgnn.space import Architecture, Decision, Weights

_PATH, _USED, _UNUSED = "#c8372d", "#35618f", "#b9bec4"
_COLUMNS = 4
_MAX_PANELS = 40


def draw_architecture(space: LrgnnSpace, architecture: Architecture) -> bytes:
    cells = space.distinct_cells
    nodes = len(cells[0]) + 1
    size = max(7.5, 1.05 * nodes), 0.6 + len(cells) * (1.3 + 0.22 * nodes)
    figure = Figure(figsize=size, layout="constrained")
    for number, cell in enumerate(cells, start=1):
        axes = figure.add_subplot(len(cells), 1, number)
        _draw_cell(axes, cell, architecture)
        if len(space.cells) > 1:
            title = f"cell {number}" if len(cells) > 1 else f"each of {len(space.cells)} cells"
            axes.set_title(title, loc="left", fontsize=10)
    figure.suptitle(
        f"{space.label}, depth {space.depth(architecture)}, readout {architecture[READOUT].upper()}"
    )
    figure.supxlabel("red: a longest path    grey: no path to the output, not computed", fontsize=9)
    return to_png(figure)


def _draw_cell(axes: Axes, cell: Cell, architecture: Architecture) -> None:
    path, used = longest_path(cell, architecture), used_nodes(cell, architecture)

    def colour(index: int) -> str:
        return _PATH if index in path else _USED if index in used else _UNUSED

    labels = ["input"]
    for node in cell:
        operation = architecture[node.aggregator] if node.aggregator else "mlp"
        labels.append(f"{architecture[node.merge]}\n{operation}".upper())
        for source in node.sources(architecture):
            on_path = (source, node.index) in pairwise(path)
            arrow = FancyArrowPatch(
                (source, 0),
                (node.index, 0),
                connectionstyle=f"arc3,rad={0 if node.index - source == 1 else -0.4}",
                arrowstyle="-|>",
                mutation_scale=13,
                shrinkA=13,
                shrinkB=13,
                color=_PATH if on_path else _USED if node.index in used else _UNUSED,
                linewidth=2.2 if on_path else 1,
                zorder=2 if on_path else 1,
            )
            axes.add_patch(arrow)
    for index, label in enumerate(labels):
        axes.scatter(index, 0, s=560, color=colour(index), zorder=3)
        axes.text(index, 0, str(index), color="white", ha="center", va="center", weight="bold")
        axes.text(index, -0.27, label, ha="center", va="top", fontsize=9, color=colour(index))
    axes.set(xlim=(-0.5, len(cell) + 0.5), ylim=(-0.75, 0.2 * len(cell) + 0.2), aspect="equal")
    axes.axis("off")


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


def draw_alpha(space: LrgnnSpace, history: Sequence[Epoch], title: str, step: str) -> bytes:
    """Connections in two panels, then a panel for each other open decision. `step` names x."""
    open_decisions = [d for d in space.decisions if d.kind != "connection" and len(d.options) > 1]
    shown = sorted(open_decisions, key=lambda d: d.name != READOUT)[:_MAX_PANELS]
    columns = min(_COLUMNS, len(shown) + 2)
    rows = math.ceil((len(shown) + 2) / columns)
    figure = Figure(figsize=(3.3 * columns, 0.4 + 2.5 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(shown) + 2)]

    def trace(axes: Axes, decision: Decision, option: str, **style: object) -> None:
        weights = [epoch.weights[decision.name][option] for epoch in history]
        _plot(axes, weights, step, **style)

    for decision in space.decisions:
        if decision.kind == "connection":
            ends_on = history[-1].weights[decision.name][ON] >= 0.5
            trace(panels[0], decision, ON, color=_USED if ends_on else _PATH, linewidth=0.7)
    panels[0].set_title("connections: weight of ON")
    _draw_heat_map(panels[1], space, history[-1].weights)
    explained = set()
    for axes, decision in zip(panels[2:], shown, strict=True):
        for option in decision.options:
            trace(axes, decision, option, label=option)
        final = history[-1].weights[decision.name]
        axes.set_title(f"{decision.name.replace('_', ' ')}: {max(final, key=final.__getitem__)}")
        if decision.kind not in explained:
            axes.legend(fontsize=7, ncols=2)
            explained.add(decision.kind)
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
            values = [point[metric] for point in curve]
            _plot(axes, values, step, label=f"{line} {number}", linewidth=1)
    if 1 < len(curves) <= 10:
        axes.legend(fontsize=7, ncols=2)
    return to_png(figure)


def _plot(axes: Axes, values: Sequence[float], step: str, **style: object) -> None:
    marker = "." if len(values) < 5 else ""  # a single epoch draws no line
    axes.plot(range(1, len(values) + 1), values, marker=marker, **style)  # type: ignore[arg-type]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, nbins=6))
    axes.set_xlabel(step)


def to_png(figure: Figure) -> bytes:
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()
