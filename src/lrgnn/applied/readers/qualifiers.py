"""Columns that say how to read a measurement: its unit, and whether it is only a bound."""

import re
from collections.abc import Collection, Sequence

from lrgnn.applied.readers.cells import is_missing
from lrgnn.applied.readers.columns import Column
from lrgnn.core.errors import UserError, some
from lrgnn.data.names import plain

_BOUNDS = {"<", ">", "<=", ">=", "<<", ">>", "\u2264", "\u2265"}
_UNIT_WORDS = {"unit", "units", "uom"}
_ROLE_WORDS = _UNIT_WORDS | {"relation", "qualifier", "operator", "modifier", "sign"}
_UNIT = re.compile(r"[pnum]m|[pnumk]?(g|mol)([/.][a-z]{1,2}(-1)?)|%")


def check_qualifiers(target: Column, others: Sequence[Column], settled: Collection[str]) -> None:
    """`others` are the table's unused columns, and `settled` those that the user has ignored."""
    measured = [not is_missing(cell) and cell.lower() != "none" for cell in target.cells]
    for column in others:
        if plain(column.name) in settled or not _qualifies(column, target, others):
            continue
        found = [cell for cell, known in zip(column.cells, measured, strict=True) if known]
        kinds = {plain(cell).replace("\u03bc", "u") for cell in set(found) if not is_missing(cell)}
        advice = f"If that does not matter, add 'dataset.ignore=[{column.name}]'."
        if kinds & _BOUNDS and kinds <= _BOUNDS | {"=", "==", "~", "none"}:
            count = sum(plain(cell) in _BOUNDS for cell in found)
            raise UserError(
                f"{column.name} marks {count:,} of the {len(found):,} values of {target.name} as "
                f"bounds, which would train as if exact. Remove them, or make classes. {advice}"
            )
        if len(kinds) > 1 and (_words(column) & _UNIT_WORDS or all(map(_UNIT.fullmatch, kinds))):
            raise UserError(
                f"{target.name} is in several units: {column.name} has {some(sorted(set(found)))}. "
                f"Convert them to one. {advice}"
            )


def _qualifies(column: Column, target: Column, others: Sequence[Column]) -> bool:
    """Unless its name ties it to another column, as `dose unit` is tied to `dose`."""
    stem = _words(column) - _ROLE_WORDS
    if stem == _words(column) or stem & _words(target):
        return True
    return not any(stem & _words(c) and not _words(c) & _ROLE_WORDS for c in others)


def _words(column: Column) -> set[str]:
    return set(re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))))
