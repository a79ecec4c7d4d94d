"""Which graphs train, which choose, and which test."""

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
    fold: Fold
    test: Indices


@dataclass(frozen=True)
class Protocol:
    search: Fold
    splits: tuple[Split, ...]


def paper_protocol(graphs: Graphs) -> Protocol:
    """Part i tests and part i-1 validates. The search trains on parts 0 to 7 and validates on 8."""
    _check_classes(graphs)
    cutter = StratifiedKFold(FOLDS, shuffle=True, random_state=_AUTHORS_SEED)
    parts = [part for _, part in cutter.split(graphs.targets, graphs.targets)]
    splits = []
    for index, test in enumerate(parts):
        validation = parts[index - 1]
        train = np.setdiff1d(np.arange(len(graphs)), np.concatenate([test, validation]))
        splits.append(Split(Fold(train, validation), test))
    return Protocol(search=splits[-1].fold, splits=tuple(splits))


def _check_classes(graphs: Graphs) -> None:
    if graphs.task.outputs < 2:
        raise UserError(f"Every graph of {graphs.name} has the class {graphs.task.classes[0]}.")
    for label, count in zip(graphs.task.classes, np.bincount(graphs.targets), strict=True):
        if count < FOLDS:
            raise UserError(
                f"Class {label} of {graphs.name} has {count} graphs; "
                f"{FOLDS} folds need at least {FOLDS} of each class."
            )
