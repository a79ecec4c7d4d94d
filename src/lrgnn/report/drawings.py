"""An architecture as a picture, from its input at the top to its output."""

from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from lrgnn.config.builtins import builtins
from lrgnn.core.space import Architecture
from lrgnn.core.specs import instantiate
from lrgnn.method.space import READOUT, Cell, longest_path, used_nodes
from lrgnn.report.plots import BLUE, RED, column_figure, to_png

PATH, USED, UNUSED = RED, BLUE, "#a9afb6"
ROW = 0.32  # inches for each node


def draw_architecture(learner: Any) -> bytes:
    """By the function that the file of its model names."""
    model = learner.space.describe(learner.architecture)["model"]
    return instantiate(builtins("model")[model]["drawing"], learner)


def draw_cells(learner: Any) -> bytes:
    space, architecture = learner.space, learner.architecture
    cells = space.distinct_cells
    figure = column_figure(0.5 + len(cells) * (0.2 + ROW * (len(cells[0]) + 1)))
    for number, cell in enumerate(cells, start=1):
        axes = figure.add_subplot(len(cells), 1, number)
        _draw_cell(axes, cell, architecture)
        if len(space.cells) > 1:
            title = f"cell {number}" if len(cells) > 1 else f"each of {len(space.cells)} cells"
            axes.set_title(title, loc="left")
    ending = f"depth {space.depth(architecture)}"
    if space.has_readout:
        ending += f", readout {architecture[READOUT].upper()}"
    figure.suptitle(f"{learner.label}, {ending}", wrap=True)
    figure.supxlabel("red: a longest path    blue: also used    grey: unused", fontsize=7)
    return to_png(figure)


def _draw_cell(axes: Axes, cell: Cell, architecture: Architecture) -> None:
    path, used = longest_path(cell, architecture), used_nodes(cell, architecture)
    draw_node(blank_axes(axes, len(cell), 1), 0, "input", PATH)
    for node in cell:
        shade = USED if node.index in used else UNUSED
        ops = [architecture[name].upper() for name in node.ops.values()]
        words = ", ".join(ops + (["MLP"] if node.aggregator is None else []))
        if node.index in used and not node.sources(architecture):
            words += " (no input)"
        draw_node(axes, node.index, words, PATH if node.index in path else shade)
        for source in node.sources(architecture):
            bend = min(0.8, 7 / len(cell)) * (node.index - source > 1)
            on_path = (source, node.index) in pairwise(path)
            draw_arrow(axes, source, node.index, PATH if on_path else shade, bend)


def blank_axes(axes: Axes, last: int, left: float) -> Axes:
    """The nodes stand at x = 0, with room for arcs on their left and for words on their right."""
    axes.set(xlim=(-left, 1), ylim=(last + 0.5, -0.5))
    axes.axis("off")
    return axes


def draw_node(
    axes: Axes, index: int, words: str, colour: str, marker: str = "o", size: float = 8
) -> None:
    axes.scatter(0, index, s=130 if marker == "o" else 90, color=colour, marker=marker, zorder=3)
    axes.text(0, index, str(index), color="white", ha="center", va="center_baseline", size=7)
    place: Any = {"textcoords": "offset points", "va": "center", "in_layout": False}
    axes.annotate(words, (0, index), (10, 0), size=size, color=colour, **place)


def draw_arrow(axes: Axes, start: int, end: int, colour: str, bend: float) -> None:
    look: Any = {"arrowstyle": "-|>", "mutation_scale": 7, "shrinkA": 6, "shrinkB": 6}
    look |= {"linewidth": 1.4, "zorder": 2} if colour == PATH else {"linewidth": 0.7}
    arc = f"arc3,rad={bend}"
    axes.add_patch(FancyArrowPatch((0, start), (0, end), connectionstyle=arc, color=colour, **look))
