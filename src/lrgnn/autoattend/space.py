"""AutoAttend's decisions: a chain of addition and attention layers. Layer 0 is the input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lrgnn.core.space import Architecture, Decision, SearchSpace

ADD, ATTEND, ZERO = "addition", "attention", "zero"
POOLS = {
    "text": (ZERO, "identity", "conv1", "conv3", "maxpool", "gru"),
    "macro": (
        *(ZERO, "identity", "gcn", "sage", "gat1", "gat2", "gat4", "gat8", "gat16"),
        *("linear", "arma", "cheb", "sgc"),
    ),
    "micro": (ZERO, "constant", "gcn", "gat", "gat_sym", "cosine", "gate", "generalised"),
}


class Branch(NamedTuple):
    """One op, from one layer into another."""

    op: str
    source: int
    role: str  # addend, query, key or value


class Layer(NamedTuple):
    kind: str
    branches: tuple[Branch, ...]  # the stem, then the addend or the key and the value


class AutoAttendSpace(SearchSpace):
    """A chain of layers, each with a type, a side source and its ops (Guan et al., 2021)."""

    def __init__(self, pool: str, layers: int) -> None:
        self.pool, self.layers = pool, layers
        ops, decisions = POOLS[pool], []
        for index in range(1, layers + 1):
            name = f"layer{index}"
            adds, attends = (f"{name}_type", ADD), (f"{name}_type", ATTEND)
            decisions += [
                Decision(f"{name}_type", "type", (ADD, ATTEND)),
                Decision(f"{name}_stem", "stem", ops[1:]),
                Decision(f"{name}_source", "source", tuple(map(str, range(index)))),
                Decision(f"{name}_addend", "addend", ops, adds),
                Decision(f"{name}_key", "key", ops[1:], attends),
                Decision(f"{name}_value", "value", ops[1:], attends),
            ]
        super().__init__(f"AutoAttend(L{layers})", decisions)

    def chain(self, architecture: Mapping[str, str]) -> list[Layer]:
        """Layers 1 and up."""
        chain = []
        for index in range(1, self.layers + 1):
            kind, stem, source = (
                architecture[f"layer{index}_{d}"] for d in ("type", "stem", "source")
            )
            first, *roles = ("addend", "addend") if kind == ADD else ("query", "key", "value")
            sides = [Branch(architecture[f"layer{index}_{r}"], int(source), r) for r in roles]
            chain.append(Layer(kind, (Branch(stem, index - 1, first), *sides)))
        return chain

    def describe(self, architecture: Architecture) -> dict[str, Any]:
        """The content of architecture.json."""
        shape = {"model": "autoattend", "pool": self.pool, "depth": self.layers}
        return shape | {"decisions": dict(architecture)}

    def in_words(self, architecture: Architecture) -> list[str]:
        lines = []
        for index, (kind, branches) in enumerate(self.chain(architecture), start=1):
            terms = [f"{op}({source})" for op, source, _ in branches if op != ZERO]
            formula = " + ".join(terms) if kind == ADD else f"attend({', '.join(terms)})"
            lines.append(f"layer {index} = {formula}")
        return lines
