"""Which graphs train, which choose, and which test."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import UserError, counted
from lrgnn.core.task import Classification, Regression
from lrgnn.data.graphs import Graphs, Indices

_AUTHORS_SEED = 12345
_ENOUGH = 250  # validation examples to choose by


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
    """Repeats stay on one side, wherever `graphs` has them marked."""
    if protocol == "holdout" and graphs.official_split:
        train, validation, test = graphs.official_split
        if not len(validation):
            drawn = np.random.default_rng(_AUTHORS_SEED).permutation(train)
            if graphs.repeats is not None:  # Each joins the first of its kind.
                kinds = pd.factorize(graphs.repeats[drawn])[0]
                drawn, ends = drawn[kinds.argsort(kind="stable")], np.bincount(kinds).cumsum()
            cut = len(train) // FOLDS
            cut = (
                cut
                if graphs.repeats is None or not len(train)
                else ends[np.searchsorted(ends, cut)]
            )
            validation, train = map(np.sort, np.split(drawn, [cut]))
        return [Split((Fold(train, validation),), test)]
    if protocol == "holdout" and graphs.groups is not None:
        return [_group_split(graphs.groups)]
    return paper_splits(graphs, protocol)


def paper_splits(graphs: Graphs, protocol: str = "paper") -> list[Split]:
    """Part i tests and part i-1 validates, so the last split trains on parts 0 to 7."""
    _check_counts(
        graphs, "testing on a tenth needs" if protocol == "holdout" else f"{FOLDS} folds need"
    )
    usable, stratified = graphs.labelled, isinstance(graphs.task, Classification)
    groups = graphs.groups if graphs.groups is not None else graphs.repeats
    targets, cutter = graphs.targets[usable], StratifiedKFold if stratified else KFold
    if groups is not None and (graphs.groups is not None or not stratified):
        cutter = StratifiedGroupKFold if stratified else GroupKFold
    cuts = cutter(FOLDS, shuffle=True, random_state=_AUTHORS_SEED)
    with warnings.catch_warnings(action="ignore"):  # of rare classes, which start-up lists
        if groups is None or cutter is not StratifiedKFold:
            parts = [
                usable[p]
                for _, p in cuts.split(targets, targets, None if groups is None else groups[usable])
            ]
        else:  # Nearly every group is one example, and StratifiedGroupKFold is slow for each.
            _, firsts, kinds = np.unique(groups[usable], return_index=True, return_inverse=True)
            parts = [usable[np.isin(kinds, p)] for _, p in cuts.split(firsts, targets[firsts])]
            if graphs.reading > 2 and _mostly_repeats(kinds):
                parts = [usable[part] for part in _dealt_by_class(kinds, targets)]
    splits = []
    for index, test in enumerate(parts):
        validation = parts[index - 1]
        train = np.setdiff1d(usable, np.concatenate([test, validation]))
        splits.append(Split((Fold(train, validation),), test))
    return splits


def _mostly_repeats(kinds: Indices) -> bool:
    """Whether counting each kind of example once would unbalance the folds."""
    sizes = np.bincount(kinds)
    return len(sizes) < 0.9 * len(kinds) or sizes.max() > max(2, len(kinds) / FOLDS**2)


def _dealt_by_class(kinds: Indices, targets: Indices) -> list[Indices]:
    """Each kind, the largest first, joins the fold that has the fewest of its class."""
    _, firsts, sizes = np.unique(kinds, return_index=True, return_counts=True)
    order = np.random.default_rng(_AUTHORS_SEED).permutation(len(sizes))
    filled, fold_of_kind = np.zeros((targets.max() + 1, FOLDS)), np.empty(len(sizes), int)
    for kind in order[(-sizes[order]).argsort(kind="stable")]:
        of_class = filled[targets[firsts[kind]]]
        fold_of_kind[kind] = fold = np.lexsort((filled.sum(axis=0), of_class))[0]
        of_class[fold] += sizes[kind]
    return [np.flatnonzero(fold_of_kind[kinds] == fold) for fold in range(FOLDS)]


def with_further_folds(graphs: Graphs, fold: Fold, most: int) -> list[Fold]:
    """A small validation set is joined by others of its size, cut from the training set."""
    wanted, both = (
        min(most, -(-_ENOUGH // len(fold.validation))),
        np.union1d(fold.train, fold.validation),
    )
    if wanted == 1 or graphs.example == "node":
        return [fold]
    parts = cut(graphs, fold.train, max(wanted, len(fold.train) // len(fold.validation)))
    further = [Fold(np.setdiff1d(both, part), part) for part in parts]
    return [fold, *(each for each in further if can_be_scored(graphs, each))][:wanted]


def cut(graphs: Graphs, examples: Indices, count: int) -> list[Indices]:
    """Up to `count` parts that keep groups and repeats whole, and otherwise each class's share."""
    groups = graphs.groups if graphs.groups is not None else graphs.repeats
    kinds = examples if groups is None else groups[examples]
    _, firsts, kinds, sizes = np.unique(kinds, True, True, True)
    order = np.random.default_rng(_AUTHORS_SEED).permutation(len(sizes))
    if isinstance(graphs.task, Classification):
        order = order[graphs.targets[examples[firsts[order]]].argsort(kind="stable")]
    filled, part_of_kind = np.zeros(count), np.empty(len(sizes), int)
    for kind in order[(-sizes[order]).argsort(kind="stable")]:  # the large ones first
        part_of_kind[kind] = emptiest = filled.argmin()
        filled[emptiest] += sizes[kind]
    return [examples[part_of_kind[kinds] == part] for part in np.flatnonzero(filled)]


def scorable_folds(graphs: Graphs, rows: Indices, most: int) -> list[Fold]:
    """Fewer, where a rare class or a large group would leave one with nothing to tell apart."""
    for grouped in graphs, replace(graphs, groups=None, repeats=None):
        for count in range(most, 1, -1):
            folds = [Fold(np.setdiff1d(rows, part), part) for part in cut(grouped, rows, count)]
            if all(can_be_scored(grouped, fold) for fold in folds):
                return folds
    raise UserError(f"{graphs.name} has too few different labels to cross-validate.")


def can_be_scored(graphs: Graphs, fold: Fold) -> bool:
    return all(len(part) and _varies(graphs, part) for part in (fold.train, fold.validation))


def _varies(graphs: Graphs, part: Indices) -> bool:
    return bool(np.ma.filled(np.ma.masked_invalid(graphs.targets[part]).ptp(axis=0), 0).any())


def shared_with_training(repeats: Indices, splits: Sequence[Split]) -> tuple[int, int]:
    """How many test examples repeat one that trains or validates beside them, and of how many."""
    distinct = {split.test.tobytes(): split for split in splits}.values()
    seen = [
        np.isin(repeats[s.test], repeats[np.r_[s.fold.train, s.fold.validation]]) for s in distinct
    ]
    return int(sum(map(np.sum, seen))), sum(map(len, seen))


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


def _check_counts(graphs: Graphs, need: str) -> None:
    counts = {f"{graphs.name} has": len(graphs.labelled)}
    if isinstance(graphs.task, Classification):  # Further classes may be rare.
        sizes = np.bincount(graphs.targets[graphs.labelled], minlength=graphs.task.outputs)
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:2])
        counts = {
            f"Class {graphs.task.classes[c]} of {graphs.name} has": sizes[c] for c in commonest
        }
    for subject, count in counts.items():
        if count < FOLDS:
            raise UserError(f"{subject} {counted(count, graphs.example)}; {need} at least {FOLDS}.")
    if graphs.groups is not None and (count := graphs.groups.max() + 1) < FOLDS:
        raise UserError(f"{graphs.name} has {counted(count, 'scaffold')}; {need} {FOLDS}.")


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
            needs_spread = name == "training" or not isinstance(graphs.task, Regression)
            if needs_spread and not _varies(graphs, part):
                kind = "value" if isinstance(graphs.task, Regression) else "class"
                raise UserError(f"{place} has only one {kind}. {advice}")
