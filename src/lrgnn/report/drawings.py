"""An architecture as a picture."""

from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from lrgnn.core.space import Architecture
from lrgnn.models.autoattend.space import ADD, ZERO
from lrgnn.models.lrgnn.space import READOUT, Cell, LrgnnSpace, longest_path, used_nodes
from lrgnn.report.plots import BLUE, RED, to_png

_PATH, _USED, _UNUSED = RED, BLUE, "#b9bec4"


def draw_architecture(learner: Any) -> bytes:
    space, architecture, label = learner.space, learner.architecture, learner.label
    if isinstance(space, LrgnnSpace):
        return _draw_cells(space, architecture, label or space.label)
    figure = Figure(figsize=(7.5, 1.3 + 0.55 * space.layers), layout="constrained")
    axes, chain = figure.add_subplot(), space.chain(architecture)
    labels = ["input", *(line.partition(" = ")[2] for line in space.in_words(architecture))]
    for index, text in enumerate(labels):
        adds = index == 0 or chain[index - 1].kind == ADD
        axes.scatter(0, -index, s=380, color=_PATH, marker="o" if adds else "D", zorder=3)
        axes.text(0, -index, str(index), color="white", ha="center", va="center", weight="bold")
        axes.text(0.1, -index, text, va="center", fontsize=10)
    for index, (_, (_, side, *_)) in enumerate(chain, start=1):
        _arrow(axes, (0, 1 - index), (0, -index), 0, _PATH)
        if side.op != ZERO:
            _arrow(axes, (0, -side.source), (0, -index), 0.9 / (index - side.source) ** 0.3, _USED)
    axes.set(xlim=(-0.2 - 0.03 * min(24, space.layers), 1), ylim=(-space.layers - 0.5, 0.5))
    axes.axis("off")
    figure.suptitle(space.label)
    key = "red: the stem    blue: the side source    diamond: attend(query, key, value)"
    figure.supxlabel(key, fontsize=9)
    return to_png(figure)


def _arrow(
    axes: Axes, start: tuple[int, int], end: tuple[int, int], bend: float, colour: str
) -> None:
    arrow = FancyArrowPatch(
        start,
        end,
        connectionstyle=f"arc3,rad={bend}",
        arrowstyle="-|>",
        mutation_scale=13,
        shrinkA=13,
        shrinkB=13,
        color=colour,
        linewidth=2.2 if colour == _PATH else 1,
        zorder=2 if colour == _PATH else 1,
    )
    axes.add_patch(arrow)


def _draw_cells(space: LrgnnSpace, architecture: Architecture, label: str) -> bytes:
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
        f"{label}, depth {space.depth(architecture)}, readout {architecture[READOUT].upper()}"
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
        more = "".join(f"\n{architecture[name]}" for _, name in node.further)
        labels.append(f"{architecture[node.merge]}\n{operation}".upper() + more)
        for source in node.sources(architecture):
            on_path = (source, node.index) in pairwise(path)
            shade = _PATH if on_path else _USED if node.index in used else _UNUSED
            _arrow(axes, (source, 0), (node.index, 0), -0.4 * (node.index - source > 1), shade)
    for index, label in enumerate(labels):
        axes.scatter(index, 0, s=560, color=colour(index), zorder=3)
        axes.text(index, 0, str(index), color="white", ha="center", va="center", weight="bold")
        axes.text(index, -0.27, label, ha="center", va="top", fontsize=9, color=colour(index))
    axes.set(
        xlim=(-0.5, len(cell) + 0.5),
        ylim=(-0.75 - 0.16 * len(cell[0].further), 0.2 * len(cell) + 0.2),
        aspect="equal",
    )
    axes.axis("off")
