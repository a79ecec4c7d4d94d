"""What every strategy leaves behind, and how much of it is really decided."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from lrgnn.core.files import read_json, write_json
from lrgnn.core.space import Architecture, SearchSpace, Weights

_CLEAR_LEAD, _MOVED = 0.2, 0.1
_TOSS_UP = 1 / 3  # By chance alone, two seeds differ on half of the connections.


@dataclass(frozen=True)
class Epoch:
    """The state of a search after one epoch, one sample, or one round of evolution."""

    weights: Weights  # none while a single-path supernet trains
    metrics: dict[str, float]


@dataclass(frozen=True)
class Candidate:
    architecture: Architecture
    validation: float
    history: int  # which of the search's histories led to it
    recipe: dict[str, Any] = field(default_factory=dict)  # how it is trained, if that was searched
    parameters: int | None = None


@dataclass(frozen=True)
class SearchResult:
    ranked: list[Candidate]  # best first
    histories: list[list[Epoch]]  # one for each seed
    # For some random architectures: the score with shared weights, and after training anew.
    audit: list[tuple[float, float]] = field(default_factory=list)
    incumbents: dict[str, float | None] = field(default_factory=dict)  # their validation scores
    adopted: tuple[str, Architecture] | None = None  # a baseline that takes the found one's place
    supernets: list[dict[str, Any]] = field(default_factory=list)  # whether each seed's learned

    @property
    def architecture(self) -> Architecture:
        return self.adopted[1] if self.adopted else self.ranked[0].architecture


def all_failed(supernets: Sequence[Mapping[str, Any]]) -> bool:
    """Whether one search's supernets were checked, and none of them learned."""
    return bool(supernets) and not any(each["learned"] for each in supernets)


def mean_entropy(weights: Weights) -> float:
    """1 when every open decision is uniform, 0 when all are made."""
    entropies = [
        -sum(w * math.log(w) for w in options.values() if w > 0) / math.log(len(options))
        for options in weights.values()
        if len(options) > 1
    ]
    return sum(entropies) / len(entropies)


def alpha_rows(seed: int, history: Sequence[Epoch]) -> Iterator[tuple[int, int, str, str, float]]:
    """The epochs in which a single-path supernet trains have no weights, and are not counted."""
    for number, weights in enumerate(filter(None, (each.weights for each in history)), start=1):
        for decision, options in weights.items():
            yield from ((seed, number, decision, *pair) for pair in options.items())


def alpha_table(histories: Sequence[Sequence[Epoch]]) -> pd.DataFrame:
    """The content of alpha.csv, which the page and the loggers show too."""
    rows = [row for seed, history in enumerate(histories) for row in alpha_rows(seed, history)]
    return pd.DataFrame(rows, columns=["seed", "epoch", "decision", "option", "weight"])


def save_search(path: Path, result: SearchResult) -> None:
    ranked = [vars(c) | {"architecture": dict(c.architecture)} for c in result.ranked]
    histories = [[asdict(epoch) for epoch in history] for history in result.histories]
    adopted = result.adopted and (result.adopted[0], dict(result.adopted[1]))
    write_json(path, vars(result) | {"ranked": ranked, "histories": histories, "adopted": adopted})


def load_search(path: Path) -> SearchResult:
    saved = read_json(path)
    return SearchResult(
        [
            Candidate(**c | {"architecture": Architecture(c["architecture"])})
            for c in saved["ranked"]
        ],
        [[Epoch(**epoch) for epoch in history] for history in saved["histories"]],
        saved["audit"],
        saved.get("incumbents", {}),
        (adopted[0], Architecture(adopted[1])) if (adopted := saved.get("adopted")) else None,
        saved.get("supernets", []),
    )


def certainty(space: SearchSpace, search: SearchResult) -> dict[str, list[str]]:
    """The decisions that shape the found network, and those of them that say little.

    `open`: no option leads by much. `unmoved`: the weights are about as they began.
    `differing`: another seed ended with another heaviest option.
    `toss_ups`: the kinds of decision of which over a third are open or differing.
    """
    best = search.ranked[0]
    seeds = [[epoch.weights for epoch in each if epoch.weights] for each in search.histories]
    proposing = [seeds[seed] for seed in {candidate.history for candidate in search.ranked}]
    own, names = seeds[best.history], [d.name for d in space.at_stake(best.architecture)]

    def lead(name: str) -> float:
        *_, second, first = sorted(own[-1][name].values())
        return first - second

    def moved(name: str) -> float:
        return max(abs(weight - own[0][name][option]) for option, weight in own[-1][name].items())

    def heaviest(weights: Weights, name: str) -> str:
        return max(weights[name], key=weights[name].__getitem__)

    found = {
        "all": names,
        "open": [name for name in names if lead(name) < _CLEAR_LEAD],
        "unmoved": [name for name in names if moved(name) < _MOVED],
        "differing": [n for n in names if len({heaviest(s[-1], n) for s in proposing}) > 1],
    }
    doubtful, by_kind = {*found["open"], *found["differing"]}, defaultdict(list)
    for decision in space.at_stake(best.architecture):
        by_kind[decision.kind].append(decision.name in doubtful)
    return found | {"toss_ups": [kind for kind, each in by_kind.items() if fmean(each) > _TOSS_UP]}
