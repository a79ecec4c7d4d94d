"""LRGNN's decisions, and what follows from them: paths, depth, unused ops.

In a cell, node 0 is the input, nodes 1 to B/C aggregate, and the last node post-processes.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS, builtins
from lrgnn.config.settings import VariantConfig
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture, Decision, SearchSpace, Weights
from lrgnn.core.specs import TARGET, Spec, instantiate, resolve

ON, OFF = "on", "off"
READOUT = "readout"
# Hand-made schemes, named with their depth as in chain5: (node, whether it is last) -> sources.
SCHEMES: dict[str, Callable[[int, bool], Sequence[int]]] = {
    "chain": lambda node, last: [node - 1],
    "residual": lambda node, last: [node - 2, node - 1],
    "jumping": lambda node, last: range(1, node) if last else [node - 1],
    "dense": lambda node, last: range(node),
}
_USUAL = {"merge": "sum", "aggregator": "gcn", "readout": "gsum"} | USUAL_OPS


@dataclass(frozen=True)
class Node:
    """The names of the decisions that shape one node."""

    index: int
    connections: tuple[str, ...]  # by source
    merge: str
    aggregator: str | None  # None in the post-processing node
    further: tuple[
        tuple[str, str], ...
    ] = ()  # the kind and name of a norm's decision, and the like

    @property
    def ops(self) -> dict[str, str]:
        """Its decisions other than the connections, by kind."""
        aggregator = {"aggregator": self.aggregator} if self.aggregator else {}
        return {"merge": self.merge, **aggregator, **dict(self.further)}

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
        self.block_spec = classes.get("block", {}).get("own")
        own = _decisions_of(self.block_spec) if self.block_spec else {}
        further = [kind for kind in USUAL_OPS if kind in options] + list(own)
        options = {**options, **own}
        self.cells = tuple(_cell(self.prefix(n), ops // cells, further) for n in range(cells))
        self.distinct_cells = tuple(dict.fromkeys(self.cells))
        decisions = []
        for node in (node for cell in self.distinct_cells for node in cell):
            decisions += [Decision(name, "connection", (ON, OFF)) for name in node.connections]
            decisions += [Decision(name, k, tuple(options[k])) for k, name in node.ops.items()]
        decisions.append(Decision(READOUT, "readout", tuple(options["readout"])))
        super().__init__(f"{variant.name.capitalize()} B{ops}C{cells}", decisions)

    def prefix(self, cell: int) -> str:
        raise NotImplementedError

    @property
    def has_readout(self) -> bool:
        return self.decisions[-1].name == READOUT

    def without_readout(self) -> Self:
        """For targets on nodes."""
        space = copy(self)
        space.decisions = tuple(each for each in self.decisions if each.name != READOUT)
        return space

    def derive(self, weights: Weights) -> Architecture:
        """The heaviest options, plus the cheapest connections that join input to output."""
        choices = dict(super().derive(weights))
        for cell in self.distinct_cells:
            if not longest_path(cell, choices):
                choices |= dict.fromkeys(_cheapest_path(cell, weights), ON)
        return Architecture(choices)

    def with_inputs(self, architecture: Architecture, weights: Weights) -> Architecture:
        """Give each used node that has no input its heaviest one.

        Batch norm undoes a gate's size, so the supernet may live on an input that is nearly OFF.
        """
        choices = dict(architecture)
        for cell in self.distinct_cells:
            for node in reversed(cell):
                if node.index in used_nodes(cell, choices) and not node.sources(choices):
                    choices[max(node.connections, key=lambda name: weights[name][ON])] = ON
        return Architecture(choices)

    def at_stake(self, architecture: Architecture) -> list[Decision]:
        idle = {
            name
            for cell in self.distinct_cells
            for node in cell
            if node.index not in used_nodes(cell, architecture)
            for name in (*node.connections, *node.ops.values())
        }
        return [each for each in super().at_stake(architecture) if each.name not in idle]

    def shortened(self, architecture: Architecture) -> list[Architecture]:
        """Bypass each op in turn: the nodes that took its output take its inputs."""
        found = []
        for cell in self.distinct_cells:
            for gone in (
                node for node in cell[:-1] if node.index in used_nodes(cell, architecture)
            ):
                choices = dict(architecture)
                for node in (each for each in cell if gone.index in each.sources(architecture)):
                    choices[node.connections[gone.index]] = OFF
                    choices |= {node.connections[s]: ON for s in gone.sources(architecture)}
                found.append(Architecture(choices))
        return found

    def hand_made(self, scheme: str, depth: int | None = None, **ops: str) -> Architecture:
        """With SUM, GCN and GSUM, or `ops` by their kind. One that it lacks becomes its first.

        `depth` leaves out the later ops of each cell.
        """
        choices = {
            d.name: usual if (usual := (_USUAL | ops).get(d.kind)) in d.options else d.options[0]
            for d in self.decisions
        }
        for cell in self.distinct_cells:
            end = (
                len(cell)
                if depth is None
                else min(len(cell), math.ceil(depth / len(self.cells)) + 1)
            )
            for node in cell:
                is_last = node.aggregator is None
                sources = SCHEMES[scheme](end if is_last else node.index, is_last) or [0]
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
        used = {(d.kind, architecture[d.name]) for d in self.decisions} | {("block", "own")}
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
                    sources = ", ".join(map(str, node.sources(architecture))) or "no input"
                    merged = f"{architecture[node.merge]}({sources})"
                    more = "".join(f", {kind} {architecture[name]}" for kind, name in node.further)
                    lines.append(f"{place}node {node.index} = {operation}({merged}){more}")
        return [*lines, f"readout {architecture[READOUT]}"] if self.has_readout else lines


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
    further: Sequence[str] = (),
) -> LrgnnSpace:
    """Without `options`, every op that is built in or in `classes`.

    `further` then says which of norm and activation are decisions.
    """
    variant, classes = VariantConfig.model_validate(variant), classes or {}
    options = options or {
        group: [*{**builtins(group), **classes.get(group, {})}]
        for group in OP_GROUPS
        if group not in USUAL_OPS or group in further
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


def _decisions_of(block: Spec) -> dict[str, list[str]]:
    kind = resolve(block[TARGET])
    if not any(base.__module__ == "lrgnn.method.blocks" for base in getattr(kind, "__mro__", ())):
        raise UserError(f"{block[TARGET]} is not a subclass of lrgnn.Block.")
    for name, options in kind.decisions.items():
        is_free = name not in (*OP_GROUPS, "connection") and not name.startswith("from")
        words = [name, *options] if isinstance(options, Mapping) else []
        if not (is_free and words[1:] and all(re.fullmatch(r"[A-Za-z]\w*", str(w)) for w in words)):
            raise UserError(
                f"{block[TARGET]}.decisions['{name}'] needs a name of its own, and a dict from "
                "options' names to functions of the hidden size."
            )
    return {name: list(options) for name, options in kind.decisions.items()}


def _cell(prefix: str, ops: int, further: Sequence[str]) -> Cell:
    return tuple(
        Node(
            index,
            tuple(f"{prefix}node{index}_from{source}" for source in range(index)),
            f"{prefix}node{index}_merge",
            f"{prefix}node{index}_aggregator" if index <= ops else None,
            tuple((kind, f"{prefix}node{index}_{kind}") for kind in further if index <= ops),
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
