"""An architecture of AutoAttend as a picture."""

from typing import Any

from lrgnn.autoattend.space import ADD, ZERO
from lrgnn.report.drawings import PATH, ROW, USED, blank_axes, draw_arrow, draw_node
from lrgnn.report.plots import column_figure, to_png


def draw_chain(learner: Any) -> bytes:
    space, architecture = learner.space, learner.architecture
    figure, chain = column_figure(0.6 + ROW * (space.layers + 1)), space.chain(architecture)
    draw_node(axes := blank_axes(figure.add_subplot(), space.layers, 0.3), 0, "input", PATH)
    for index, (layer, line) in enumerate(zip(chain, space.in_words(architecture), strict=True), 1):
        draw_node(
            axes, index, line.partition(" = ")[2], PATH, "o" if layer.kind == ADD else "D", 6.5
        )
        draw_arrow(axes, index - 1, index, PATH, 0)
        if (side := layer.branches[1]).op != ZERO:
            draw_arrow(axes, side.source, index, USED, 0.9 / (index - side.source) ** 0.6)
    figure.suptitle(space.label)
    figure.supxlabel("red: stem    blue: side source    diamond: attention", fontsize=7)
    return to_png(figure)
