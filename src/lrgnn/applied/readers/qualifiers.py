"""Columns that say how to read a measurement: its unit, and whether it is only a bound."""

import re
from collections.abc import Sequence

from lrgnn.applied.readers.cells import is_missing
from lrgnn.applied.readers.columns import Column
from lrgnn.core.errors import UserError, some
from lrgnn.data.names import plain

_BOUNDS = {"<", ">", "<=", ">=", "<<", ">>", "\u2264", "\u2265"}
_UNIT_WORDS = {"unit", "units", "uom"}
_ROLE_WORDS = _UNIT_WORDS | {"relation", "qualifier", "operator", "modifier", "sign"}
_CONCENTRATION = re.compile(r"[pnum]m|[pnumk]?(g|mol)([/.][a-z]{1,2}(-1)?)|%")
# Many of these are ordinary words or letters too, so they count only under a name that says unit.
_SIMPLE_UNIT = (
    r"([fpnumcdk]|milli|micro|nano|kilo)?(m|molar|g|grams?|l|mol|s|ev|j|cal|pa|da|v|w|hz|bar)"
    r"|min(ute)?s?|h(ou)?r?s?|d(ays?)?|sec(ond)?s?|°?[cfk]|celsius|kelvin|fahrenheit"
    r"|%|percent|pp[mb]|hartree|atm|lbs?|oz|in|ft"
)
_UNIT = re.compile(rf"(({_SIMPLE_UNIT})(\^?-?\d)?([/. *·]+|$))+")


def check_qualifiers(target: Column, others: Sequence[Column]) -> None:
    """`others` are the table's unused columns, apart from those that the user has ignored."""
    measured = [not is_missing(cell) and cell.lower() != "none" for cell in target.cells]
    for column in others:
        found = [cell for cell, known in zip(column.cells, measured, strict=True) if known]
        kinds = {plain(cell).replace("\u03bc", "u") for cell in set(found) if not is_missing(cell)}
        advice = f"If that does not matter, add 'dataset.ignore=[{column.name}]'."
        has_bounds = kinds & _BOUNDS and kinds <= _BOUNDS | {"=", "==", "~", "none"}
        if has_bounds and _belongs_to(target, column):
            count = sum(plain(cell) in _BOUNDS for cell in found)
            raise UserError(
                f"{column.name} marks {count:,} of the {len(found):,} values of {target.name} as "
                f"bounds, which would train as if exact. Remove them, or make classes. {advice}"
            )
        if len(kinds) > 1 and _are_units(kinds, column.name) and _belongs_to(target, column):
            raise UserError(
                f"{target.name} is in several units: {column.name} has {some(sorted(set(found)))}. "
                f"Convert them to one. {advice}"
            )


def _are_units(kinds: set[str], name: str) -> bool:
    if _words(name) & _UNIT_WORDS:
        return 2 * sum(bool(_UNIT.fullmatch(kind)) for kind in kinds) >= len(kinds)
    return all(map(_CONCENTRATION.fullmatch, kinds))


def _belongs_to(target: Column, qualifier: Column) -> bool:
    """Unless its name is nearer to another column's, as `dose unit` is to `dose`."""
    stem = _words(qualifier.name) - _ROLE_WORDS

    def nearness(name: str) -> float:
        return len(stem & _words(name)) / max(1, len(stem | _words(name)))

    header = (name for place, name in enumerate(target.table.header) if place != qualifier.place)
    rivals = (name for name in header if not _words(name) & _ROLE_WORDS)
    return all(nearness(name) <= nearness(target.name) for name in rivals)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
