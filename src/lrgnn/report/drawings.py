"""An architecture as a picture, from its input at the top to its output."""

from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from lrgnn.core.space import Architecture
from lrgnn.models.autoattend.space import ADD, ZERO, AutoAttendSpace
from lrgnn.models.lrgnn.space import READOUT, Cell, LrgnnSpace, longest_path, used_nodes
from lrgnn.report.plots import BLUE, RED, column_figure, to_png

_PATH, _USED, _UNUSED = RED, BLUE, "#a9afb6"
_ROW = 0.32  # inches for each node


def draw_architecture(learner: Any) -> bytes:
    space, architecture = learner.space, learner.architecture
    if not isinstance(space, LrgnnSpace):
        return _draw_chain(space, architecture)
    cells = space.distinct_cells
    figure = column_figure(0.5 + len(cells) * (0.2 + _ROW * (len(cells[0]) + 1)))
    for number, cell in enumerate(cells, start=1):
        axes = figure.add_subplot(len(cells), 1, number)
        _draw_cell(axes, cell, architecture)
        if len(space.cells) > 1:
            title = f"cell {number}" if len(cells) > 1 else f"each of {len(space.cells)} cells"
            axes.set_title(title, loc="left")
    ending = f"depth {space.depth(architecture)}, readout {architecture[READOUT].upper()}"
    figure.suptitle(f"{learner.label}, {ending}", wrap=True)
    figure.supxlabel("red: a longest path    blue: also used    grey: unused", fontsize=7)
    return to_png(figure)


def _draw_chain(space: AutoAttendSpace, architecture: Architecture) -> bytes:
    figure, chain = column_figure(0.6 + _ROW * (space.layers + 1)), space.chain(architecture)
    _node(axes := _blank(figure.add_subplot(), space.layers, 0.3), 0, "input", _PATH)
    for index, (layer, line) in enumerate(zip(chain, space.in_words(architecture), strict=True), 1):
        _node(axes, index, line.partition(" = ")[2], _PATH, "o" if layer.kind == ADD else "D", 6.5)
        _arrow(axes, index - 1, index, _PATH, 0)
        if (side := layer.branches[1]).op != ZERO:
            _arrow(axes, side.source, index, _USED, 0.9 / (index - side.source) ** 0.6)
    figure.suptitle(space.label)
    figure.supxlabel("red: stem    blue: side source    diamond: attention", fontsize=7)
    return to_png(figure)


def _draw_cell(axes: Axes, cell: Cell, architecture: Architecture) -> None:
    path, used = longest_path(cell, architecture), used_nodes(cell, architecture)
    _node(_blank(axes, len(cell), 1), 0, "input", _PATH)
    for node in cell:
        shade = _USED if node.index in used else _UNUSED
        ops = [architecture[name].upper() for name in node.ops.values()]
        words = ", ".join(ops + ["MLP"] * (node.aggregator is None))
        words += " (no input)" * (node.index in used and not node.sources(architecture))
        _node(axes, node.index, words, _PATH if node.index in path else shade)
        for source in node.sources(architecture):
            bend = min(0.8, 7 / len(cell)) * (node.index - source > 1)
            on_path = (source, node.index) in pairwise(path)
            _arrow(axes, source, node.index, _PATH if on_path else shade, bend)


def _blank(axes: Axes, last: int, left: float) -> Axes:
    """The nodes stand at x = 0, with room for arcs on their left and for words on their right."""
    axes.set(xlim=(-left, 1), ylim=(last + 0.5, -0.5))
    axes.axis("off")
    return axes


def _node(
    axes: Axes, index: int, words: str, colour: str, marker: str = "o", size: float = 8
) -> None:
    axes.scatter(0, index, s=130 if marker == "o" else 90, color=colour, marker=marker, zorder=3)
    axes.text(0, index, str(index), color="white", ha="center", va="center_baseline", size=7)
    place: Any = {"textcoords": "offset points", "va": "center", "in_layout": False}
    axes.annotate(words, (0, index), (10, 0), size=size, color=colour, **place)


def _arrow(axes: Axes, start: int, end: int, colour: str, bend: float) -> None:
    look: Any = {"arrowstyle": "-|>", "mutation_scale": 7, "shrinkA": 6, "shrinkB": 6}
    look |= {"linewidth": 1.4, "zorder": 2} if colour == _PATH else {"linewidth": 0.7}
    arc = f"arc3,rad={bend}"
    axes.add_patch(FancyArrowPatch((0, start), (0, end), connectionstyle=arc, color=colour, **look))
