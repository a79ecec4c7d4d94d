"""Which graphs train, which choose, and which test. No split here parts a group."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import KFold, StratifiedKFold

from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import UserError, counted
from lrgnn.core.runtime import derive_seed
from lrgnn.core.task import Classification, Regression
from lrgnn.data.graphs import Graphs, Indices

_AUTHORS_SEED = 12345
_FEWEST_PARTS = 3  # to train, to validate and to test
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
    first, numbered = splits[0], dict(enumerate(splits))
    if name == "paper":
        return [Selection(splits[-1].fold, [s.fold for s in splits], numbered)]
    if name == "holdout":
        return [Selection(first.fold, first.folds, dict.fromkeys(range(repeats), first))]
    if name == "nested":
        return [Selection(s.fold, s.folds, {number: s}) for number, s in numbered.items()]
    tests = np.concatenate([split.test for split in splits])
    if len(splits) < 4 or len(np.unique(tests)) < len(tests):
        raise UserError(
            "protocol=crossfit needs at least four splits whose test sets do not overlap. "
            "Use protocol=nested or holdout."
        )
    halves, selections = np.array_split(range(len(splits)), 2), []
    for served, seen in halves, halves[::-1]:
        parts = [splits[number].test for number in seen[::-1]]
        folds = [Fold(np.setdiff1d(np.concatenate(parts), part), part) for part in parts]
        selections.append(Selection(folds[0], folds, {n: splits[n] for n in served.tolist()}))
    return selections


def paper_splits(graphs: Graphs) -> list[Split]:
    """Part i tests and part i-1 validates. Without groups these are the authors' folds."""
    rows = graphs.labelled
    _check_counts(graphs, FOLDS, f"{FOLDS} folds need")
    if graphs.groups is None:
        cutter = StratifiedKFold if isinstance(graphs.task, Classification) else KFold
        cuts = cutter(FOLDS, shuffle=True, random_state=_AUTHORS_SEED)
        with warnings.catch_warnings(action="ignore"):  # of rare classes, which start-up lists
            parts = [rows[part] for _, part in cuts.split(rows, graphs.targets[rows])]
    else:
        parts = _scorable_parts(graphs, FOLDS)
    return [_split(rows, parts[number - 1], test) for number, test in enumerate(parts)]


def holdout_split(graphs: Graphs, count: int = FOLDS) -> Split:
    """One of `count` parts tests, and another validates."""
    rows, groups = graphs.labelled, graphs.group_numbers
    _check_counts(graphs, count, "a split into training, validation and test needs")
    if graphs.groups is None and count == FOLDS:
        return paper_splits(graphs)[0]
    if "scaffold" in graphs.grouped_by or not graphs.rules.stratified_groups:
        # A scaffold that would fill half of either trains, if enough others are left.
        small = rows[np.bincount(groups[rows])[groups[rows]] <= len(rows) / count / 2]
        pool = small if len(small) * count >= 3 * len(rows) else rows
        parts = cut(graphs, pool, round(count * len(pool) / len(rows)))
    else:
        # The first parts have the largest groups, which must be no likelier to test than others.
        parts = _scorable_parts(graphs, count)
        order = np.random.default_rng(derive_seed(groups.tobytes())).permutation(len(parts))
        parts = [parts[place] for place in order]
    test, validation, *_ = sorted(parts, key=lambda part: not _varies(graphs, part))
    return _split(rows, validation, test)


def _scorable_parts(graphs: Graphs, most: int) -> list[Indices]:
    """Fewer, where there are so few groups that a part would have only one class."""
    rows, groups = graphs.labelled, len(np.unique(graphs.group_numbers[graphs.labelled]))
    # With many groups, it is a rare class that leaves a part so, and fewer parts are no remedy.
    for count in range(min(most, groups), _FEWEST_PARTS - 1, -1) if groups <= 3 * most else ():
        if all(_varies(graphs, part) for part in cut(graphs, rows, count)):
            return cut(graphs, rows, count)
    return cut(graphs, rows, most)


def kept_apart(graphs: Graphs, split: Split) -> Split:
    """A given split with its test rows, and without their groups in the other parts.

    A group that is in both of those only trains. If that leaves little to validate on, or none was
    given, a tenth of the training set validates.
    """
    groups, folds = graphs.group_numbers, []
    for fold in split.folds:
        rows = np.union1d(fold.train, fold.validation)
        rows = rows[~np.isin(groups[rows], groups[split.test])]
        is_free = ~np.isin(groups[fold.validation], groups[np.r_[fold.train, split.test]])
        if is_free.all() and is_free.any() and len(rows) == len(fold.train) + len(is_free):
            folds.append(fold)  # in its own order
            continue
        validation = fold.validation[is_free]
        if len(rows) and 2 * len(validation) <= len(fold.validation):
            validation = max(cut(graphs, rows, FOLDS), key=partial(_varies, graphs))
        folds.append(Fold(np.setdiff1d(rows, validation), validation))
    return Split(tuple(folds), split.test)


def cut(graphs: Graphs, examples: Indices, count: int) -> list[Indices]:
    """Up to `count` parts of whole groups, with each class's share as even as those allow.

    This is the rule of scikit-learn's StratifiedGroupKFold, which takes far longer on many groups.
    """
    _, firsts, groups, sizes = np.unique(graphs.group_numbers[examples], True, True, True)
    has_classes = isinstance(graphs.task, Classification)
    classes = graphs.targets[examples] if has_classes else np.zeros(len(examples), int)
    order = np.random.default_rng(_AUTHORS_SEED).permutation(len(sizes))
    order = order[classes[firsts[order]].argsort(kind="stable")]
    part_of_group = order.argsort() % count
    if sizes.max() > 1:
        order = order[(-sizes[order]).argsort(kind="stable")]  # The largest go first.
        if graphs.rules.stratified_groups:
            part_of_group = _balanced_parts(groups, classes, order, count)
        else:
            from lrgnn.formats.splits import parts_by_one_class

            by_class = graphs.rules.copies_together
            part_of_group = parts_by_one_class(groups, classes * by_class, order, count)
    return [examples[part_of_group[groups] == part] for part in np.unique(part_of_group)]


def _balanced_parts(groups: Indices, classes: Indices, order: Indices, count: int) -> Indices:
    """Each group goes to the part that has least of its classes, or else to the smallest."""
    shares = csr_array((1 / np.bincount(classes)[classes], (groups, classes)))
    filled, parts = np.zeros((count, shares.shape[1])), np.empty(len(order), int)
    for group in order:
        entries = slice(*shares.indptr[group : group + 2])
        own, share = shares.indices[entries], shares.data[entries]
        parts[group] = np.lexsort((filled.sum(axis=1), (filled[:, own] @ share).round(12)))[0]
        filled[parts[group], own] += share
    return parts


def scorable_folds(graphs: Graphs, rows: Indices, most: int) -> list[Fold]:
    """Fewer, where a rare class or a large group would leave one with nothing to tell apart."""
    for count in range(most, 1, -1):
        folds = [Fold(np.setdiff1d(rows, part), part) for part in cut(graphs, rows, count)]
        if all(can_be_scored(graphs, fold) for fold in folds):
            return folds
    if (
        not graphs.rules.copies_together and graphs.groups is not None
    ):  # as a run of an earlier release began
        return scorable_folds(replace(graphs, groups=None), rows, most)
    raise UserError(
        f"{graphs.name} has too few different labels to cross-validate. {_advice(graphs)}"
    )


def _split(rows: Indices, validation: Indices, test: Indices) -> Split:
    return Split((Fold(np.setdiff1d(rows, np.r_[test, validation]), validation),), test)


def _advice(graphs: Graphs) -> str:
    if graphs.groups is None:
        return "Choose another dataset.split=, or add data."
    groups = counted(len(np.unique(graphs.groups[graphs.labelled])), "group")
    return (
        f"Its examples form {groups} ({groups_in_words(graphs)}), which no split may part. "
        "Add data; or add dataset.group=false, and the score will partly measure memory."
    )


def groups_in_words(graphs: Graphs) -> str:
    words = {"copy": "copies", "parent": "the forms of one molecule", "scaffold": "scaffolds"}
    words["tree"] = "the nodes of one tree"
    return " and ".join(words.get(kind, "dataset.group") for kind in graphs.grouped_by)


def _check_counts(graphs: Graphs, least: int, need: str) -> None:
    rows = graphs.labelled
    counts = {f"{graphs.name} has": len(rows)}
    if isinstance(task := graphs.task, Classification):  # Further classes may be rare.
        sizes = np.bincount(graphs.targets[rows], minlength=task.outputs)
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:2])
        counts = {f"Class {task.classes[c]} of {graphs.name} has": sizes[c] for c in commonest}
    for subject, count in counts.items():
        if count < least:
            raise UserError(f"{subject} {counted(count, graphs.example)}; {need} at least {least}.")
    if len(np.unique(graphs.group_numbers[rows])) < _FEWEST_PARTS:
        raise UserError(f"{graphs.name} has too few groups for a split. {_advice(graphs)}")


def with_further_folds(graphs: Graphs, fold: Fold, most: int) -> list[Fold]:
    """A small validation set is joined by others of its size, cut from the training set."""
    wanted = min(most, math.ceil(_ENOUGH / len(fold.validation)))
    both = np.union1d(fold.train, fold.validation)
    if wanted == 1 or graphs.example == "node":
        return [fold]
    parts = cut(graphs, fold.train, max(wanted, len(fold.train) // len(fold.validation)))
    further = [Fold(np.setdiff1d(both, part), part) for part in parts]
    return [fold, *(each for each in further if can_be_scored(graphs, each))][:wanted]


def can_be_scored(graphs: Graphs, fold: Fold) -> bool:
    return all(len(part) and _varies(graphs, part) for part in (fold.train, fold.validation))


def _varies(graphs: Graphs, part: Indices) -> bool:
    return bool(np.ma.filled(np.ma.masked_invalid(graphs.targets[part]).ptp(axis=0), 0).any())


def check_targets(graphs: Graphs, splits: Mapping[int, Split]) -> None:
    """Each part of each split must have something to tell apart."""
    for number, split in splits.items():
        parts = [("test", split.test)]
        for fold in split.folds:
            parts += [("training", fold.train), ("validation", fold.validation)]
        for name, part in parts:
            place = f"The {name} set of {graphs.name}" + (
                f", split {number}," if len(splits) > 1 else ""
            )
            if not len(part):
                raise UserError(f"{place} is empty. {_advice(graphs)}")
            needs_spread = name == "training" or not isinstance(graphs.task, Regression)
            if needs_spread and not _varies(graphs, part):
                kind = "value" if isinstance(graphs.task, Regression) else "class"
                raise UserError(f"{place} has only one {kind}. {_advice(graphs)}")


def describe_splits(splits: Iterable[Split]) -> dict[str, Any]:
    """The content of splits.json."""

    def lists(fold: Fold) -> dict[str, list[int]]:
        return {"train": fold.train.tolist(), "validation": fold.validation.tolist()}

    return {
        "splits": [
            {"test": split.test.tolist(), "model_selection": list(map(lists, split.folds))}
            for split in splits
        ]
    }
