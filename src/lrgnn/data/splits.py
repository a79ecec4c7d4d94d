"""Which graphs train, which choose, and which test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold

from lrgnn.config import FOLDS
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.errors import UserError

_AUTHORS_SEED = 12345


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a search or a tuning trial is given. It has no test field."""

    train: Indices
    validation: Indices


@dataclass(frozen=True, eq=False)
class Split:
    folds: tuple[Fold, ...]  # of the graphs outside `test`
    test: Indices

    @property
    def fold(self) -> Fold:
        """The one on which the tested network is trained."""
        return self.folds[0]


@dataclass(frozen=True)
class Selection:
    """One search and one tuning, and the splits that test their choice, by number."""

    search: Fold
    tuning: Sequence[Fold]
    splits: Mapping[int, Split]


def make_protocol(name: str, splits: Sequence[Split]) -> list[Selection]:
    if name == "paper":
        return [Selection(splits[-1].fold, [s.fold for s in splits], dict(enumerate(splits)))]
    used = splits[:1] if name == "holdout" else splits
    return [Selection(s.fold, s.folds, {number: s}) for number, s in enumerate(used)]


def own_splits(graphs: Graphs, protocol: str) -> list[Split]:
    if protocol == "holdout" and graphs.official_split:
        train, validation, test = graphs.official_split
        return [Split((Fold(train, validation),), test)]
    return paper_splits(graphs)


def paper_splits(graphs: Graphs) -> list[Split]:
    """Part i tests and part i-1 validates, so the last split trains on parts 0 to 7."""
    _check_classes(graphs)
    cutter = StratifiedKFold(FOLDS, shuffle=True, random_state=_AUTHORS_SEED)
    parts = [part for _, part in cutter.split(graphs.targets, graphs.targets)]
    splits = []
    for index, test in enumerate(parts):
        validation = parts[index - 1]
        train = np.setdiff1d(np.arange(len(graphs)), np.concatenate([test, validation]))
        splits.append(Split((Fold(train, validation),), test))
    return splits


def _check_classes(graphs: Graphs) -> None:
    if graphs.task.outputs < 2:
        raise UserError(f"Every graph of {graphs.name} has the class {graphs.task.classes[0]}.")
    for label, count in zip(graphs.task.classes, np.bincount(graphs.targets), strict=True):
        if count < FOLDS:
            raise UserError(
                f"Class {label} of {graphs.name} has {count} {graphs.example}s; "
                f"{FOLDS} folds need at least {FOLDS} of each class."
            )
