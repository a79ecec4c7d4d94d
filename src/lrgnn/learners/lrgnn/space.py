"""LRGNN's decisions, and what follows from them: paths, depth, unused ops.

In a cell, node 0 is the input, nodes 1 to B/C aggregate, and the last node post-processes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture, Decision, SearchSpace, Weights
from lrgnn.core.specs import Spec, instantiate
from lrgnn.options.builtins import OP_GROUPS, builtins
from lrgnn.options.settings import VariantConfig

ON, OFF = "on", "off"
READOUT = "readout"
# Hand-made schemes, named with their depth as in chain5: (node, whether it is last) -> sources.
SCHEMES: dict[str, Callable[[int, bool], Sequence[int]]] = {
    "chain": lambda node, last: [node - 1],
    "residual": lambda node, last: [node - 2, node - 1],
    "jumping": lambda node, last: range(1, node) if last else [node - 1],
    "dense": lambda node, last: range(node),
}
_USUAL = {"merge": "sum", "aggregator": "gcn", "readout": "gsum"}


@dataclass(frozen=True)
class Node:
    """The names of the decisions that shape one node."""

    index: int
    connections: tuple[str, ...]  # by source
    merge: str
    aggregator: str | None  # None in the post-processing node

    def sources(self, architecture: Mapping[str, str]) -> list[int]:
        return [source for source, name in enumerate(self.connections) if architecture[name] == ON]


Cell = tuple[Node, ...]


class LrgnnSpace(SearchSpace):
    """A variant is a subclass, which says what the cells' decisions are called."""

    def __init__(
        self,
        variant: VariantConfig,
        ops: int,
        cells: int,
        options: Mapping[str, Sequence[str]],
        classes: Mapping[str, Mapping[str, Spec]],
    ) -> None:
        """`options` has the names in each group of ops, and `classes` what is not built in."""
        self.variant, self.ops, self.classes = variant, ops, classes
        self.has_own_ops = any(classes.values())
        self.cells = tuple(_cell(self.prefix(cell), ops // cells) for cell in range(cells))
        self.distinct_cells = tuple(dict.fromkeys(self.cells))
        decisions = []
        for node in (node for cell in self.distinct_cells for node in cell):
            decisions += [Decision(name, "connection", (ON, OFF)) for name in node.connections]
            for kind, name in ("merge", node.merge), ("aggregator", node.aggregator):
                decisions += [Decision(name, kind, tuple(options[kind]))] if name else []
        decisions.append(Decision(READOUT, "readout", tuple(options["readout"])))
        super().__init__(f"{variant.name.capitalize()} B{ops}C{cells}", decisions)

    def prefix(self, cell: int) -> str:
        raise NotImplementedError

    def derive(self, weights: Weights) -> Architecture:
        """The heaviest options, plus the cheapest connections that join input to output."""
        choices = dict(super().derive(weights))
        for cell in self.distinct_cells:
            if not longest_path(cell, choices):
                choices |= dict.fromkeys(_cheapest_path(cell, weights), ON)
        return Architecture(choices)

    def at_stake(self, architecture: Architecture) -> list[Decision]:
        idle = {
            name
            for cell in self.distinct_cells
            for node in cell
            if node.index not in used_nodes(cell, architecture)
            for name in (*node.connections, node.merge, node.aggregator)
        }
        return [each for each in super().at_stake(architecture) if each.name not in idle]

    def hand_made(self, scheme: str, **ops: str) -> Architecture:
        """With SUM, GCN and GSUM, or `ops` by their kind. One that it lacks becomes its first."""
        choices = {
            d.name: usual if (usual := (_USUAL | ops).get(d.kind)) in d.options else d.options[0]
            for d in self.decisions
        }
        for cell in self.distinct_cells:
            for node in cell:
                sources = SCHEMES[scheme](node.index, node.aggregator is None)
                choices |= {n: ON if s in sources else OFF for s, n in enumerate(node.connections)}
        return Architecture(choices)

    def depth(self, architecture: Architecture) -> int:
        """The number of aggregations on the longest path from input to output."""
        return sum(len(longest_path(cell, architecture)) - 2 for cell in self.cells)

    def checked(self, choices: Mapping[str, str], origin: str) -> Architecture:
        architecture = super().checked(choices, origin)
        if not all(longest_path(cell, architecture) for cell in self.cells):
            raise UserError(
                f"{origin}: no path of ON connections leads from the input to the output."
            )
        return architecture

    def describe(self, architecture: Architecture) -> dict[str, Any]:
        """The content of architecture.json."""
        used = {(d.kind, architecture[d.name]) for d in self.decisions}
        classes = {
            group: {name: spec for name, spec in specs.items() if (group, name) in used}
            for group, specs in self.classes.items()
        }
        classes = {group: specs for group, specs in classes.items() if specs}
        return {
            "model": "lrgnn",
            "variant": self.variant.model_dump() if self.variant.is_outside else self.variant.name,
            "ops": self.ops,
            "cells": len(self.cells),
            "depth": self.depth(architecture),
            "decisions": dict(architecture),
            **({"classes": classes} if classes else {}),
        }

    def in_words(self, architecture: Architecture) -> list[str]:
        """A line for each node that is computed."""
        lines = []
        for number, cell in enumerate(self.distinct_cells, start=1):
            place = f"cell {number}, " if len(self.distinct_cells) > 1 else ""
            for node in cell:
                if node.index in used_nodes(cell, architecture):
                    operation = architecture[node.aggregator] if node.aggregator else "mlp"
                    sources = ", ".join(map(str, node.sources(architecture)))
                    merged = f"{architecture[node.merge]}({sources})"
                    lines.append(f"{place}node {node.index} = {operation}({merged})")
        return [*lines, f"readout {architecture[READOUT]}"]


class Repeat(LrgnnSpace):
    """Its cells have the same names, so they share decisions."""

    def prefix(self, cell: int) -> str:
        return ""


class Full(Repeat):
    """One cell."""


class Diverse(LrgnnSpace):
    def prefix(self, cell: int) -> str:
        return f"cell{cell + 1}_"


def make_space(
    variant: VariantConfig | str,
    ops: int,
    cells: int,
    options: Mapping[str, Sequence[str]] | None = None,
    classes: Mapping[str, Mapping[str, Spec]] | None = None,
) -> LrgnnSpace:
    """Without `options`, every op that is built in or in `classes`."""
    variant, classes = VariantConfig.model_validate(variant), classes or {}
    options = options or {
        group: [*{**builtins(group), **classes.get(group, {})}] for group in OP_GROUPS
    }
    return instantiate(variant.spec, variant, ops, cells, options, classes)


def longest_path(cell: Cell, architecture: Mapping[str, str]) -> list[int]:
    """The nodes of a longest path through the cell; empty if its input never reaches its output."""
    paths = {0: [0]}
    for node in cell:
        if arriving := [paths[source] for source in node.sources(architecture) if source in paths]:
            paths[node.index] = [*max(arriving, key=len), node.index]
    return paths.get(len(cell), [])


def needed_nodes(cell: Cell, sources: Callable[[Node], Sequence[int]]) -> set[int]:
    """The nodes with a path to the cell's output. No other is ever computed."""
    needed = {len(cell)}
    for node in reversed(cell):
        if node.index in needed:
            needed.update(sources(node))
    return needed


def used_nodes(cell: Cell, architecture: Mapping[str, str]) -> set[int]:
    return needed_nodes(cell, lambda node: node.sources(architecture))


def _cell(prefix: str, ops: int) -> Cell:
    return tuple(
        Node(
            index,
            tuple(f"{prefix}node{index}_from{source}" for source in range(index)),
            f"{prefix}node{index}_merge",
            f"{prefix}node{index}_aggregator" if index <= ops else None,
        )
        for index in range(1, ops + 2)
    )


def _cheapest_path(cell: Cell, weights: Weights) -> list[str]:
    """The path that gives up least weight by being ON. Of equal ones, the longest."""
    best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
    for node in cell:
        best[node.index] = math.inf, []
        for source, name in enumerate(node.connections):
            cost = best[source][0] + max(0.0, weights[name][OFF] - weights[name][ON])
            path = [*best[source][1], name]
            if (cost, -len(path)) < (best[node.index][0], -len(best[node.index][1])):
                best[node.index] = cost, path
    return best[len(cell)][1]
