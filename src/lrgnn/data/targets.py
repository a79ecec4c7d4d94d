"""From columns of labels or measurements to a task."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from lrgnn.config.settings import TaskKind
from lrgnn.core.errors import UserError
from lrgnn.core.metrics import METRICS, is_cost
from lrgnn.core.specs import blamed_on
from lrgnn.core.task import Classification, MultiLabel, Regression, Task
from lrgnn.data.graphs import Labels

MAX_CLASSES = 1_000
_YES = "yes", "y", "true", "t", "positive", "pos", "active"
_NO = "no", "n", "false", "negative", "neg", "inactive", "none", "control"
MOST_GUESSED_CLASSES = 10  # whole numbers


class Target(NamedTuple):
    numbers: np.ndarray  # [examples], NaN where missing
    spellings: Mapping[float, str] | None = None  # how the user wrote each number
    words: bool = False  # The numbers only stand for their spellings.

    @classmethod
    def from_words(cls, words: Sequence[str | None]) -> "Target":
        """Case, Unicode form and a full stop part no classes; each has its commonest spelling."""
        spelled: dict[str, str] = {}
        keys = {}
        for word, _ in Counter(filter(None, words)).most_common():
            keys[word] = unicodedata.normalize("NFKC", word).casefold().rstrip(".") or word
            spelled.setdefault(keys[word], word)
        order = sorted(spelled, key=lambda a: (not any(a[1:].endswith(b) for b in spelled), a))
        places = {key: float(place) for place, key in enumerate(order)}
        numbers = np.array([places[keys[word]] if word else np.nan for word in words])
        return cls(numbers, {places[key]: spelled[key] for key in order}, words=True)

    @property
    def levels(self) -> np.ndarray:
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @property
    def is_whole(self) -> bool:
        """A share in per cent is a measurement, however round."""
        return not (self.levels % 1).any() and "%" not in "".join((self.spellings or {}).values())

    @property
    def classes(self) -> tuple[str, ...]:
        spellings = self.spellings or {}
        return tuple(spellings.get(level, f"{level:.15g}") for level in self.levels)


def class_labels(labels: np.ndarray) -> Labels:
    classes, targets = np.unique(labels, return_inverse=True)
    return Labels(Classification("label", tuple(map(str, classes))), targets)


def make_labels(targets: Mapping[str, Target], kind: TaskKind = "auto") -> Labels:
    """`kind` is guessed if need be. The start-up line says which it was."""
    for name, target in targets.items():
        if len(target.levels) < 2:
            found = f"is {target.classes[0]} everywhere" if target.classes else "is empty"
            raise UserError(f"The target {name} {found}, so there is nothing to learn.")
    names, (first, *_) = tuple(targets), targets.values()
    kind = _guess(targets) if kind == "auto" else kind
    if kind == "regression":
        if worded := [name for name, target in targets.items() if target.words]:
            raise UserError(f"The target {worded[0]} holds words, and regression needs numbers.")
        return Labels(Regression(names), np.stack([t.numbers for t in targets.values()], axis=1))
    if kind == "classification" and len(names) == 1:
        if (count := len(first.levels)) > MAX_CLASSES:
            raise UserError(f"{names[0]} has {count:,} classes, past the limit of {MAX_CLASSES:,}.")
        if np.isnan(first.numbers).any():
            raise UserError(f"Example {np.isnan(first.numbers).argmax()} has no {names[0]}.")
        places = np.searchsorted(first.levels, first.numbers)
        return Labels(Classification(names[0], first.classes), places)
    for name, target in targets.items():
        if len(target.levels) > 2:
            raise UserError(
                f"The target {name} has {len(target.levels)} classes. Several targets need two "
                "each, or dataset.task=regression; or else give this one a run of its own."
            )
    flags = [
        np.where(np.isnan(t.numbers), np.nan, t.numbers > t.levels[0]) for t in targets.values()
    ]
    pairs = tuple((t.classes[0], t.classes[1]) for t in targets.values())
    return Labels(MultiLabel(names, pairs), np.stack(flags, axis=1).astype(np.float32))


def _guess(targets: Mapping[str, Target]) -> TaskKind:
    most = MOST_GUESSED_CLASSES if len(targets) == 1 else 2
    classes = [n for n, t in targets.items() if t.words or (t.is_whole and len(t.levels) <= most)]
    if classes and len(classes) < len(targets) and not any(t.words for t in targets.values()):
        raise UserError(
            f"The target {classes[0]} has two values, and others have many. Give classes and "
            "measurements separate runs, or add dataset.task=regression."
        )
    return "classification" if classes else "regression"


def with_positive(labels: Labels, positive: str | None, guess: bool) -> Labels:
    """Of two classes the second is the positive one."""
    task, targets = labels
    if isinstance(task, Regression) or (isinstance(task, Classification) and task.outputs != 2):
        if positive is not None:
            raise UserError("dataset.positive= is for targets with two classes.")
        return labels
    pairs = task.classes if isinstance(task, MultiLabel) else [task.classes]
    if positive is not None and not any(_same(positive, each) for pair in pairs for each in pair):
        raise UserError(
            f"dataset.positive={positive}, and the classes are {' and '.join(pairs[0])}."
        )
    flips = [
        _same(positive, pair[0])
        if positive is not None and any(_same(positive, c) for c in pair)
        else guess and _first_is_positive(pair, column)
        for pair, column in zip(pairs, targets.reshape(len(targets), -1).T, strict=True)
    ]
    turned: Any = tuple(
        pair[::-1] if flip else pair for pair, flip in zip(pairs, flips, strict=True)
    )
    if isinstance(task, MultiLabel):
        return Labels(replace(task, classes=turned), np.where(flips, 1 - targets, targets))
    return Labels(replace(task, classes=turned[0]), 1 - targets if flips[0] else targets)


def _same(typed: str, label: str) -> bool:
    with suppress(ValueError):
        return float(typed) == float(label.replace(",", "."))
    return typed.casefold() == label.casefold()


def _first_is_positive(pair: Sequence[str], seconds: np.ndarray) -> bool:
    """The higher number, or the word that affirms, or else the rarer one."""
    first, second = (re.sub(r"[\W_]", "", word.casefold()) for word in pair)
    if not any(re.search(r"[^\W\d_e]", word) for word in (first, second)) or first[1:].endswith(
        second
    ):
        return False
    if (affirms := (first in _YES) + (second in _NO) - (second in _YES) - (first in _NO)) or second[
        1:
    ].endswith(first):
        return affirms >= 0
    return bool(np.nanmean(seconds) > 0.5)


def with_metric(task: Task, targets: np.ndarray, metric: str | None, molecules: bool) -> Task:
    if metric is None:  # Screens have few hits, so chemists rank them.
        ranked = molecules and isinstance(task, Classification) and task.outputs == 2
        return replace(task, metric="roc_auc") if ranked else task
    if "." in metric:
        tried = torch.from_numpy(targets[targets >= 0] if targets.ndim == 1 else targets)
        answers = task.answers(torch.zeros(len(tried), task.outputs), tried)
        with blamed_on(f"dataset.metric={metric}"), warnings.catch_warnings(action="ignore"):
            return replace(task, metric=metric, is_cost=is_cost(metric, answers))
    if metric not in METRICS[task.kind]:
        raise UserError(
            f"dataset.metric={metric} does not measure {task.kind}. "
            f"Choose from {', '.join(METRICS[task.kind])}, or set dataset.task=."
        )
    return replace(task, metric=metric)
