"""The architecture weights as pictures. The panels of one kind of decision share their axes."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from lrgnn.core.space import Architecture, SearchSpace, Weights
from lrgnn.method.space import ON, LrgnnSpace, longest_path
from lrgnn.nas.history import SearchResult, all_failed
from lrgnn.report.plots import RED, column_figure, plot_steps, to_png

_COLUMNS, _MAX_PANELS, _MAX_LINES = 3, 9, 16  # the last two for each kind
_COLOURS, _DASHES = 10, ("-", "--", ":", "-.")
_ON_PATH = {"color": RED, "linewidth": 1.2, "zorder": 3}
_OFF_PATH = {"color": "0.75", "linewidth": 0.5}


class _Line(NamedTuple):
    label: str
    decision: str
    option: str
    colour: int


def draw_connections(space: LrgnnSpace, search: SearchResult) -> bytes:
    """The final weight of each connection, with a dot on the chosen ones."""
    weights, found = _weights(search)[-1], search.ranked[0].architecture
    figure = column_figure(0.6 + 2 * min(4, len(space.distinct_cells)))
    axes = figure.add_subplot(xlabel="from node", ylabel="to node")
    nodes = [node for cell in space.distinct_cells for node in cell]
    grid = np.full((len(nodes), len(space.cells[0])), np.nan)
    counted = {each.name for each in space.at_stake(found)}
    for row, node in enumerate(nodes):
        grid[row, : node.index] = [weights[name][ON] for name in node.connections]
        chosen = node.sources(found) if node.connections[0] in counted else []
        axes.scatter(chosen, [row] * len(chosen), 12, "black", edgecolors="white", linewidths=0.5)
    reach = max(0.01, np.nanmax(abs(grid - 0.5)))
    image = axes.imshow(grid, cmap="RdBu", vmin=0.5 - reach, vmax=0.5 + reach, aspect="auto")
    figure.colorbar(image, ax=axes, label="final weight of ON")
    step = math.ceil(len(nodes) / 10)
    axes.set_yticks(range(0, len(nodes), step), [str(node.index) for node in nodes[::step]])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return to_png(figure)


def draw_search(space: LrgnnSpace, search: SearchResult) -> bytes:
    """Whether each seed's supernet learned, the depth that alpha gave, and how it got there."""
    figure = Figure(figsize=(7, 2.6), layout="constrained", dpi=150)
    losses, depths, gates = figure.subplots(1, 3)
    for seed, history in enumerate(search.histories):
        for axes, name in (losses, "supernet_loss"), (depths, "depth"):
            values = [epoch.metrics.get(name, math.nan) for epoch in history]
            plot_steps(axes, values, "epoch", label=f"seed {seed}", linewidth=1)
    best = search.ranked[0]
    guesses = {each["seed"]: each["constant_loss"] for each in search.supernets}
    for seed, guess in guesses.items():  # Seeds that validate on other examples have their own.
        colour = f"C{seed}" if len(set(guesses.values())) > 1 else "grey"
        label = "constant guess" if seed == min(guesses) else None
        losses.axhline(guess, color=colour, linestyle=":", label=label)
    handles, _ = losses.get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower left", ncols=6, frameon=False)
    depths.sharex(losses)
    depths.yaxis.set_major_locator(MaxNLocator(integer=True))
    for cell in space.distinct_cells:
        path = set(pairwise(longest_path(cell, best.architecture)))
        for node in cell:
            for source, name in enumerate(node.connections):
                look = _ON_PATH if (source, node.index) in path else _OFF_PATH
                plot_steps(
                    gates, [weights[name][ON] for weights in _weights(search)], "epoch", **look
                )
    losses.set(title="The supernet's validation loss", ylim=(0, 1.2 * max(guesses.values())))
    depths.set(title="Depth of the heaviest options", ylim=(0, None))
    gates.set(title=f"Alpha of ON in seed {best.history}\n(red: on the longest path)", ylim=(0, 1))
    if all_failed(search.supernets):
        figure.suptitle("The search learned nothing, so alpha means nothing")
    for text in figure.findobj(Text):
        text.set_fontsize(8)
    return to_png(figure)


def draw_alpha(space: SearchSpace, search: SearchResult, title: str, step: str) -> bytes:
    """A panel for each node's inputs, and for each other decision that counts. `step` names x."""
    history, found = _weights(search), search.ranked[0].architecture
    kinds = _panels(space, found)
    rows = [math.ceil(min(len(panels), _MAX_PANELS) / _COLUMNS) for panels in kinds.values()]
    heights = [0.75 + 0.62 * count for count in rows]
    figure = column_figure(0.4 + sum(heights))
    figure.suptitle(f"{title} by {step}", wrap=True)
    footer = "Thick lines are the final choices. Unused nodes are left out."
    figure.supxlabel(f"Seed {search.ranked[0].history}. {footer}", fontsize=6.5)
    parts: Any = figure.subfigures(len(kinds), squeeze=False, height_ratios=heights)
    for part, (kind, panels), count in zip(parts.flat, kinds.items(), rows, strict=True):
        columns, keys = min(_COLUMNS, len(panels)), {}
        grid = list(part.subplots(count, columns, sharex=True, sharey=True, squeeze=False).flat)
        for axes, (name, lines) in zip(grid, panels.items(), strict=False):
            axes.set_title(name, fontsize=6.5, pad=2)
            axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))
            for line in lines:
                values = [weights[line.decision][line.option] for weights in history]
                style = {"color": f"C{line.colour % _COLOURS}", "label": line.label}
                style["linestyle"] = _DASHES[line.colour // _COLOURS % len(_DASHES)]
                width = 1.7 if found[line.decision] == line.option else 0.6
                plot_steps(axes, values, "", linewidth=width, **style)
                keys[line.colour] = Line2D([], [], **style)  # type: ignore[arg-type]
        for axes in grid[len(panels) :]:
            axes.remove()
        for axes in grid[: len(panels)][-columns:]:
            axes.tick_params(labelbottom=True)
        more = f", the first {_MAX_PANELS}" if len(panels) > _MAX_PANELS else ""
        if kind == "connection":
            more += ": the weight of ON"
        part.suptitle(f"{kind.capitalize()}s{more}", fontsize=7.5, weight="bold")
        handles = [keys[colour] for colour in sorted(keys)][:_MAX_LINES]
        look = {"fontsize": 6, "frameon": False, "handlelength": 1.2, "columnspacing": 1}
        part.legend(handles=handles, loc="outside lower center", ncols=5, borderpad=0, **look)
    return to_png(figure)


def _weights(search: SearchResult) -> list[Weights]:
    """Of the chosen seed, without the epochs in which a uniform supernet trains."""
    return [epoch.weights for epoch in search.histories[search.ranked[0].history] if epoch.weights]


def _panels(space: SearchSpace, found: Architecture) -> dict[str, dict[str, list[_Line]]]:
    """By kind, and then by title."""
    kinds: dict[str, dict[str, list[_Line]]] = defaultdict(lambda: defaultdict(list))
    decisions = space.at_stake(found)
    # An op looks the same in every panel, whether or not that panel offers `zero` before it.
    narrow_first = sorted((decision.options for decision in decisions), key=len)
    places = {option: place for options in narrow_first for place, option in enumerate(options)}
    for each in decisions:
        name = each.name.replace("_", " ")
        if each.kind == "connection":
            node, _, source = name.rpartition(" from")
            kinds[each.kind][node].append(_Line(f"from {source}", each.name, ON, int(source)))
        else:
            title = f"{name.removesuffix(f' {each.kind}')}: {found[each.name]}"
            kinds[each.kind][title] = [_Line(o, each.name, o, places[o]) for o in each.options]
    return kinds
