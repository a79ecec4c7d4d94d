"""Search spaces as ordered, named decisions, and architectures as answers to them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

# decision -> option -> weight; the weights of one decision sum to 1
Weights = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Decision:
    name: str
    kind: str  # groups decisions in plots and W&B panels
    options: tuple[str, ...]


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
    def __init__(self, decisions: Sequence[Decision]) -> None:
        self.decisions = tuple(decisions)

    def derive(self, weights: Weights) -> Architecture:
        """The heaviest option of each decision. A subclass mends what this leaves unusable."""
        return Architecture(
            {d.name: max(d.options, key=weights[d.name].__getitem__) for d in self.decisions}
        )

    def sample(self, choose: Callable[[Decision], str]) -> Architecture:
        """The usable architecture nearest to what `choose` answers for each decision."""
        return self.derive(self.shares([{d.name: choose(d) for d in self.decisions}]))

    def shares(self, architectures: Sequence[Mapping[str, str]]) -> Weights:
        """The fraction of `architectures` that takes each option."""
        return {
            d.name: {
                option: sum(a[d.name] == option for a in architectures) / len(architectures)
                for option in d.options
            }
            for d in self.decisions
        }
