"""Numbers such as -1 or -999 that stand for a missing label in a user's targets."""

import re
from collections.abc import Mapping

import numpy as np

from lrgnn.config.settings import DatasetConfig, TaskKind
from lrgnn.core.errors import UserError
from lrgnn.data.targets import MAX_CLASSES, MOST_GUESSED_CLASSES, Target


def without_marks(
    targets: Mapping[str, Target], kind: TaskKind, config: DatasetConfig
) -> dict[str, Target]:
    """The numbers in `dataset.missing` become NaN. What only the user can tell is refused."""
    read = dict(targets)
    for name, target in targets.items() if config.rules.checks else ():
        if target.words:
            continue
        if config.missing is None and (mark := _likely_mark(target, config.task)) is not None:
            raise UserError(
                f"The {mark:g} in the target {name} may mark a missing label. If it does, add "
                f"'dataset.missing=[{mark:g}]'; if it is a value, add 'dataset.missing=[]'."
            )
        numbers = np.where(np.isin(target.numbers, config.missing or ()), np.nan, target.numbers)
        read[name] = target = target._replace(numbers=numbers)
        most = min(MAX_CLASSES, np.isfinite(numbers).sum() / 2)  # Classes repeat.
        is_open = kind == "auto" and len(targets) == 1 and target.is_whole
        if is_open and MOST_GUESSED_CLASSES < len(target.levels) <= most:
            raise UserError(
                f"The target {name} has {len(target.levels)} different whole numbers, which may be "
                "classes or counts. Add dataset.task=classification or dataset.task=regression."
            )
    return read


def _likely_mark(target: Target, kind: TaskKind) -> float | None:
    """-1 where nothing else is negative, or nines that lie far from all other values."""
    if len(levels := target.levels) < 3:
        return None
    is_repeated = (target.numbers == -1).sum() > 1
    if levels[0] == -1 and levels[1] >= 0 and is_repeated and kind != "classification":
        return -1
    for end, others in (levels[0], levels[1:]), (levels[-1], levels[:-1]):
        is_far = np.abs(others - end).min() > np.ptp(others)
        if is_far and re.fullmatch(r"-?99+(\.9+)?|-100", f"{end:.12g}"):
            return float(end)
    return None
