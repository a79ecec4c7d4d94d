"""The architecture weights as pictures. Every axis runs from 0 to 1, so that noise looks small."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lrgnn.core.space import Architecture, SearchSpace, Weights
from lrgnn.models.lrgnn.space import ON, READOUT, LrgnnSpace
from lrgnn.report.plots import plot_steps, to_png
from lrgnn.report.text import decidedness
from lrgnn.search.history import SearchResult, certainty

_COLUMNS, _MAX_PANELS, _MAX_LINES = 4, 39, 12
_COLOURS, _DASHES = 10, ("-", "--", ":", "-.")
_KEY = "Thick, with a dot: the final choice.    ?: stayed open.    ≠: differs between seeds."


class _Line(NamedTuple):
    label: str
    decision: str
    option: str
    colour: int


def draw_connections(space: LrgnnSpace, search: SearchResult) -> bytes:
    figure = Figure(figsize=(5, 1 + 3 * min(4, len(space.distinct_cells))), layout="constrained")
    _draw_heat_map(figure.add_subplot(), space, _weights(search)[-1], search.ranked[0].architecture)
    return to_png(figure)


def draw_alpha(space: SearchSpace, search: SearchResult, title: str, step: str) -> bytes:
    """A panel for each node's inputs, and for each other decision that counts. `step` names x."""
    history, found, doubts = (
        _weights(search),
        search.ranked[0].architecture,
        certainty(space, search),
    )
    panels = _panels(space, found)
    shown = list(panels)[:_MAX_PANELS]
    count = len(shown) + isinstance(space, LrgnnSpace)
    rows = math.ceil(count / _COLUMNS)
    figure = Figure(figsize=(3.7 * _COLUMNS, 1 + 2.3 * rows), layout="constrained")
    grid = [figure.add_subplot(rows, _COLUMNS, index + 1) for index in range(count)]
    if isinstance(space, LrgnnSpace):
        _draw_heat_map(grid.pop(0), space, history[-1], found)
    for axes, name in zip(grid, shown, strict=True):
        lines = panels[name]
        is_one = len({line.decision for line in lines}) == 1 and lines[0].option != ON
        heaviest = sorted(lines, key=lambda line: -history[-1][line.decision][line.option])
        for line in lines:
            chosen = found[line.decision] == line.option
            label = line.label + ("" if is_one else _marks(line.decision, doubts))
            label = label if chosen or line in heaviest[:_MAX_LINES] else ""
            values = [weights[line.decision][line.option] for weights in history]
            style = {"color": f"C{line.colour % _COLOURS}", "linewidth": 2.4 if chosen else 0.9}
            dashes = _DASHES[line.colour // _COLOURS % len(_DASHES)]
            plot_steps(axes, values, step, label=label, linestyle=dashes, **style)
            if chosen:
                axes.scatter(len(values), values[-1], color=style["color"], zorder=3, clip_on=False)
        axes.set_title(name + (_marks(lines[0].decision, doubts) if is_one else ""), fontsize=10)
        axes.set_ylim(0, 1)
        axes.legend(
            fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=1
        )
    more = f" ({len(panels) - len(shown)} more panels' weights are in alpha.csv)"
    words = decidedness(doubts, len({each.history for each in search.ranked}))
    figure.suptitle(f"{title}{more * (len(panels) > len(shown))}\n{words}", wrap=True)
    figure.supxlabel(_KEY, fontsize=10)
    return to_png(figure)


def _weights(search: SearchResult) -> list[Weights]:
    """Of the chosen seed, without the epochs in which a uniform supernet trains."""
    return [epoch.weights for epoch in search.histories[search.ranked[0].history] if epoch.weights]


def _marks(decision: str, doubts: Mapping[str, Sequence[str]]) -> str:
    return " ?" * (decision in doubts["open"]) + " ≠" * (decision in doubts["differing"])


def _panels(space: SearchSpace, found: Architecture) -> dict[str, list[_Line]]:
    panels: dict[str, list[_Line]] = {}
    decisions = space.at_stake(found)
    # An op looks the same in every panel, whether or not that panel offers `zero` before it.
    narrow_first = sorted((decision.options for decision in decisions), key=len)
    places = {option: place for options in narrow_first for place, option in enumerate(options)}
    for each in sorted(decisions, key=lambda d: (d.name != READOUT, d.kind != "connection")):
        name = each.name.replace("_", " ")
        if each.kind == "connection":
            node, _, source = name.rpartition(" from")
            line = _Line(f"from {source}", each.name, ON, int(source))
            panels.setdefault(f"{node} inputs: weight of ON", []).append(line)
        else:
            lines = [_Line(option, each.name, option, places[option]) for option in each.options]
            panels[f"{name}: {found[each.name]}"] = lines
    return panels


def _draw_heat_map(axes: Axes, space: LrgnnSpace, weights: Weights, found: Architecture) -> None:
    nodes = [node for cell in space.distinct_cells for node in cell]
    grid = np.full((len(nodes), len(space.cells[0])), np.nan)
    counted = {each.name for each in space.at_stake(found)}
    for row, node in enumerate(nodes):
        grid[row, : node.index] = [weights[name][ON] for name in node.connections]
        chosen = node.sources(found) if node.connections[0] in counted else []
        axes.scatter(
            chosen, [row] * len(chosen), s=12, c="black", edgecolors="white", linewidths=0.5
        )
    image = axes.imshow(grid, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    axes.figure.colorbar(image, ax=axes)
    step = math.ceil(len(nodes) / 10)
    axes.set_yticks(range(0, len(nodes), step), [str(node.index) for node in nodes[::step]])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="from node", ylabel="to node")
    axes.set_title("final weight of ON; dots: chosen", fontsize=10)
