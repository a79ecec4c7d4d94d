"""Which graphs train, which choose, and which test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from lrgnn.core.errors import UserError
from lrgnn.core.task import Classification, Regression
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.options.settings import FOLDS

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


def make_protocol(name: str, splits: Sequence[Split], repeats: int = 1) -> list[Selection]:
    """`repeats` is how often a holdout is trained and tested, each time from another seed."""
    if name == "paper":
        return [Selection(splits[-1].fold, [s.fold for s in splits], dict(enumerate(splits)))]
    if name == "holdout":
        return [
            Selection(splits[0].fold, splits[0].folds, dict.fromkeys(range(repeats), splits[0]))
        ]
    return [Selection(s.fold, s.folds, {number: s}) for number, s in enumerate(splits)]


def own_splits(graphs: Graphs, protocol: str) -> list[Split]:
    if protocol == "holdout" and graphs.official_split:
        train, validation, test = graphs.official_split
        if not len(validation):
            drawn = np.random.default_rng(_AUTHORS_SEED).permutation(train)
            validation, train = map(np.sort, np.split(drawn, [len(train) // FOLDS]))
        return [Split((Fold(train, validation),), test)]
    if protocol == "holdout" and graphs.groups is not None:
        return [_group_split(graphs.groups)]
    return paper_splits(graphs)


def paper_splits(graphs: Graphs) -> list[Split]:
    """Part i tests and part i-1 validates, so the last split trains on parts 0 to 7."""
    _check_counts(graphs)
    stratified = isinstance(graphs.task, Classification)
    cutter = StratifiedKFold if stratified else KFold
    if graphs.groups is not None:
        cutter = StratifiedGroupKFold if stratified else GroupKFold
    cuts = cutter(FOLDS, shuffle=True, random_state=_AUTHORS_SEED)
    parts = [part for _, part in cuts.split(graphs.targets, graphs.targets, graphs.groups)]
    splits = []
    for index, test in enumerate(parts):
        validation = parts[index - 1]
        train = np.setdiff1d(np.arange(len(graphs)), np.concatenate([test, validation]))
        splits.append(Split((Fold(train, validation),), test))
    return splits


def _group_split(groups: Indices) -> Split:
    """A tenth each to test and to validate. A group that would fill half of either trains."""
    counts, share = np.bincount(groups), len(groups) / FOLDS
    order = np.random.default_rng(_AUTHORS_SEED).permutation(len(counts))
    small = order[counts[order] <= share / 2]
    part_of_group = np.full(len(counts), 2)
    ends = counts[small].cumsum()
    part_of_group[small] = np.minimum(2, (ends - 1) // min(share, ends.max(initial=2) / 2))
    test, validation, train = (np.flatnonzero(part_of_group[groups] == n) for n in range(3))
    return Split((Fold(train, validation),), test)


def _check_counts(graphs: Graphs) -> None:
    counts = {f"{graphs.name} has": len(graphs)}
    if isinstance(graphs.task, Classification):
        sizes = zip(graphs.task.classes, np.bincount(graphs.targets), strict=True)
        counts = {f"Class {label} of {graphs.name} has": count for label, count in sizes}
    for subject, count in counts.items():
        if count < FOLDS:
            raise UserError(
                f"{subject} {count} {graphs.example}s; {FOLDS} folds need at least {FOLDS}."
            )
    if graphs.groups is not None and (count := graphs.groups.max() + 1) < FOLDS:
        raise UserError(f"{graphs.name} has {count} scaffolds; {FOLDS} folds need {FOLDS}.")


def check_targets(graphs: Graphs, splits: Mapping[int, Split]) -> None:
    """Each part of each split must have something to tell apart."""
    for number, split in splits.items():
        parts = [("test", split.test)]
        for fold in split.folds:
            parts += [("training", fold.train), ("validation", fold.validation)]
        for name, part in parts:
            place = f"The {name} set of {graphs.name}" + f", split {number}," * (len(splits) > 1)
            advice = "Choose another dataset.split=, or add data."
            if not len(part):
                raise UserError(f"{place} is empty. {advice}")
            targets = np.ma.masked_invalid(graphs.targets[part])
            needs_spread = name == "training" or not isinstance(graphs.task, Regression)
            if needs_spread and not np.ma.filled(targets.ptp(axis=0), 0).any():
                kind = "value" if isinstance(graphs.task, Regression) else "class"
                raise UserError(f"{place} has only one {kind}. {advice}")
