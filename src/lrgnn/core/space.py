"""Search spaces as ordered, named decisions, and architectures as a choice for each."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from lrgnn.core.errors import UserError

# decision -> option -> weight; the weights of one decision sum to 1
Weights = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Decision:
    name: str
    kind: str  # groups decisions in plots and W&B panels
    options: tuple[str, ...]
    when: tuple[str, str] | None = None  # It exists only if that earlier decision has that option.

    def applies(self, choices: Mapping[str, str]) -> bool:
        return self.when is None or choices.get(self.when[0]) == self.when[1]


def place_of(decision: str) -> str:
    """Its node or layer. The readout has none."""
    found = re.match(r"((cell\d+_)?(node|layer)\d+)_", decision)
    return found[1] if found else ""


def kind_of(decision: str) -> str:
    rest = decision.removeprefix(f"{place_of(decision)}_")
    return "connection" if re.fullmatch(r"from\d+", rest) else rest


class Architecture(Mapping[str, str]):
    """A frozen, hashable map from decision to option."""

    def __init__(self, choices: Mapping[str, str]) -> None:
        self._choices = dict(choices)

    def __getitem__(self, decision: str) -> str:
        return self._choices[decision]

    def __iter__(self) -> Iterator[str]:
        return iter(self._choices)

    def __len__(self) -> int:
        return len(self._choices)

    def __hash__(self) -> int:
        return hash(frozenset(self._choices.items()))

    def __repr__(self) -> str:
        return f"Architecture({self._choices})"


class SearchSpace:
    has_own_ops = False  # the user's

    def __init__(self, label: str, decisions: Sequence[Decision]) -> None:
        self.label, self.decisions = label, tuple(decisions)

    def describe(self, architecture: Architecture) -> dict[str, Any]:
        """The content of architecture.json, which has at least `depth` and `decisions`."""
        raise NotImplementedError

    def in_words(self, architecture: Architecture) -> list[str]:
        raise NotImplementedError

    def at_stake(self, architecture: Architecture) -> list[Decision]:
        """The decisions that have several options, and play a part in it."""
        return [d for d in self.decisions if len(d.options) > 1 and d.applies(architecture)]

    def shortened(self, architecture: Architecture) -> list[Architecture]:
        """Architectures with one op fewer, where no change of a single decision gives them."""
        return []

    def derive(self, weights: Weights) -> Architecture:
        """The heaviest option of each decision. A subclass repairs what this leaves unusable."""
        choices: dict[str, str] = {}
        for decision in self.decisions:
            if decision.applies(choices):
                choices[decision.name] = max(
                    decision.options, key=weights[decision.name].__getitem__
                )
        return Architecture(choices)

    def sample(self, choose: Callable[[Decision], str]) -> Architecture:
        """The usable architecture nearest to what `choose` returns for each decision."""
        return self.derive(self.shares([{d.name: choose(d) for d in self.decisions}]))

    def draw(self, random: Random) -> Architecture:
        return self.sample(lambda decision: random.choice(decision.options))

    def draw_by(self, weights: Weights, random: Random) -> Architecture:
        """Each decision takes an option with the probability that `weights` give it."""
        return self.sample(lambda d: random.choices(d.options, [*weights[d.name].values()])[0])

    def mutate(self, parent: Architecture, rate: float, random: Random) -> Architecture:
        """Draw each decision again with probability `rate`, and any that the parent lacks."""

        def choose(decision: Decision) -> str:
            kept = decision.name in parent and random.random() >= rate
            return parent[decision.name] if kept else random.choice(decision.options)

        return self.sample(choose)

    def shares(self, architectures: Sequence[Mapping[str, str]]) -> Weights:
        """Of the architectures that have a decision, the fraction that takes each option."""
        shares = {}
        for d in self.decisions:
            counts = Counter([a[d.name] for a in architectures if d.name in a] or d.options)
            shares[d.name] = {option: counts[option] / counts.total() for option in d.options}
        return shares

    def checked(self, choices: Mapping[str, str], origin: str) -> Architecture:
        """`choices` from outside the program; `origin` names their source in a message."""
        decisions = [decision for decision in self.decisions if decision.applies(choices)]
        for decision in decisions:
            if choices.get(decision.name) not in decision.options:
                raise UserError(
                    f"{origin}: {decision.name} is {choices.get(decision.name, 'missing')}, "
                    f"and must be one of {', '.join(decision.options)}."
                )
        if unknown := set(choices) - {decision.name for decision in decisions}:
            raise UserError(f"{origin}: {self.label} has no decision {min(unknown)}.")
        return Architecture({decision.name: choices[decision.name] for decision in decisions})
