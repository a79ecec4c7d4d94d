"""One column of a table, as a target or a feature. GraphML, networkx and PyG's fields come here."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from lrgnn.applied.readers import cells
from lrgnn.applied.readers.grids import UNCOMPUTED
from lrgnn.applied.readers.tables import Row, Table
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import LARGEST, Features
from lrgnn.data.graphs import ColumnKinds
from lrgnn.data.identifiers import is_id
from lrgnn.data.names import plain
from lrgnn.data.targets import MOST_GUESSED_CLASSES, Target

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # thousands, or three decimals


@dataclass(frozen=True)
class Column:
    table: Table
    rows: Sequence[Row]
    place: int
    strict: bool = True

    @property
    def name(self) -> str:
        return self.table.header[self.place].strip()

    @cached_property
    def cells(self) -> list[str]:
        raw = [row.cells[self.place] for row in self.rows]
        if UNCOMPUTED in raw and self.strict:
            problem = f"{self.name} has a formula that was saved without its value"
            line = self.rows[raw.index(UNCOMPUTED)].line
            raise self.table.error(line, f"{problem}. Open the workbook in Excel, and save it")
        # Spreadsheets and word processors have a minus of their own.
        tidy = {cell: " ".join(cell.replace("\u2212", "-").split()) for cell in set(raw)}
        return [tidy[cell] for cell in raw]

    @cached_property
    def _read(self) -> dict[str, float | None]:
        """Each different cell that is not missing, with its number if it is one."""
        read = cells.number if self.table.rules.rich_cells else cells.decimal
        return {c: read(c) for c in dict.fromkeys(self.cells) if not cells.is_missing(c)}

    @cached_property
    def _numbers(self) -> dict[str, float]:
        return {cell: number for cell, number in self._read.items() if number is not None}

    @cached_property
    def _words(self) -> list[str]:
        """Without None, which among numbers is missing."""
        return [c for c, number in self._read.items() if number is None and c.lower() != "none"]

    @cached_property
    def lists(self) -> dict[str, list[str] | None]:
        return {cell: cells.entries(cell) for cell in self._words}

    @property
    def is_words(self) -> bool:
        """And not measurements that have a unit, a bound or the like on them."""
        dressed = list(filter(cells.is_dressed_number, self._words))
        is_measured = len(dressed) > MOST_GUESSED_CLASSES or re.search(r"\d\.\d", " ".join(dressed))
        if is_measured and 2 * len(dressed) > len(self._words) and self.table.rules.checks:
            return False
        return bool(self._read) and not self._numbers

    def spread(self) -> list["Column"]:
        """A column for each entry, if its cells are lists of numbers."""
        if (
            not self.table.rules.rich_cells
            or not self._words
            or cells.entries(self._words[0]) is None
        ):
            return [self]
        width = max(len(each or ()) for each in self.lists.values())
        return [Entry.of(self, number) for number in range(width)] or [self]

    def target(self, as_classes: bool) -> Target:
        if not (self.is_words or (self._words and as_classes)):
            numbers = self.numbers("dataset.task=classification")
            rarest_first = (cell for cell, _ in reversed(Counter(self.cells).most_common()))
            return Target(
                numbers, {self._numbers[c]: c for c in rarest_first if c in self._numbers}
            )
        if not self.table.rules.rich_cells:
            return Target.from_words([None if cells.is_missing(c) else c for c in self.cells])
        if "NA" in self.cells and all(re.fullmatch("[A-Z]{2}", word) for word in self._words):
            raise self._error("NA", "may be a class or missing. Rename it, or leave it empty")
        return Target.from_words(list(map(cells.word, self.cells)))

    def numbers(self, remedy: str) -> np.ndarray:
        """NaN where missing. `remedy` is the option that would read its words."""
        for cell, problem in self.problems().items():
            if cell in self._words:
                problem += ". Write a plain number, in one unit for all, or leave it empty"
                if remedy:
                    problem += f"; if these are classes, add {remedy}"
            raise self._error(cell, problem)
        return self.readable()

    def readable(self) -> np.ndarray:
        """NaN for all that is no number."""
        return np.array([self._numbers.get(cell, math.nan) for cell in self.cells], float)

    def problems(self) -> dict[str, str]:
        """The cells that cannot be read as numbers, each with the reason."""
        found, numbers = dict.fromkeys(self._words, "is not a number"), self._numbers
        commas, points, shares = ([c for c in numbers if m in c and "(" not in c] for m in ",.%")
        # The mark that is not the file's usual one may group thousands.
        unusual = points if self.table.delimiter == ";" else commas
        if isinstance(self.table.origin, Path) and self.table.unit == "row" and not commas:
            # A workbook's numbers never end in 0 after the point, so such a cell was typed as text.
            unusual = points if any(cell.endswith("00") for cell in points) else []
        if commas and points:
            found |= dict.fromkeys(commas, "has a comma, and other cells a point. Use one")
        elif all(map(_GROUPED.fullmatch, unusual)):
            advice = "Write it without grouping, or with a 4th decimal"
            found |= dict.fromkeys(unusual, f"may be thousands or decimals. {advice}")
        if any(number and "%" not in cell for cell, number in numbers.items()):
            found |= dict.fromkeys(shares, "has a per cent sign, and other numbers have none")
        huge = f"is not finite, or past {LARGEST:.0e}. Take logarithms, or leave it empty"
        return found | {c: huge for c, number in numbers.items() if cells.is_too_large(number)}

    def categories(self) -> np.ndarray:
        codes = {cell: cells.code(cell) for cell in set(self.cells)}
        return np.array([codes[cell] for cell in self.cells], np.int64)

    def is_id(self, owners: np.ndarray) -> bool:
        """`owners` has each row's graph."""
        if self.spread() != [self]:
            return False
        values = np.array(list(map(cells.word, self.cells))) if self.is_words else self.readable()
        options = f"Add 'dataset.ignore=[{self.name}]' or 'dataset.keep=[{self.name}]'."
        return is_id(values, owners, self.name, options)

    def group_keys(self) -> np.ndarray:
        """An example with no value belongs with no other."""
        codes = self.categories()
        return np.where(codes == cells.code(""), -1 - np.arange(len(codes)), codes)

    def _error(self, cell: str, problem: str) -> UserError:
        line, own, _ = self.rows[self.cells.index(cell)]
        return self.table.error(line, f"'{own[self.place]}' in {self.name} {problem}")


@dataclass(frozen=True, kw_only=True)
class Entry(Column):
    """The numbers at one place of a column's lists: pos0 and pos1 of pos."""

    whole: Column
    number: int

    @classmethod
    def of(cls, whole: Column, number: int) -> "Entry":
        return cls(whole.table, whole.rows, whole.place, whole=whole, number=number)

    @property
    def name(self) -> str:
        return f"{self.whole.name}{self.number}"

    @cached_property
    def cells(self) -> list[str]:
        def entry(cell: str) -> str:
            if (entries := self.whole.lists.get(cell)) is None:  # It is missing, or no list.
                return cell if self.number == 0 else ""
            return entries[self.number] if self.number < len(entries) else ""

        return list(map(entry, self.whole.cells))


def columns_named(
    table: Table, rows: Sequence[Row], names: Iterable[str], strict: bool = True
) -> Iterator[Column]:
    """An attribute that no graph has is missing, as it would be beside a graph that has it."""
    at = cache(partial(Column, table, rows, strict=strict))
    for name in names:
        ends = range(len(name) - 1, len(name.rstrip("0123456789")) - 1, -1)
        end = next((each for each in ends if table.has(name[:each])), None)
        if end and not table.has(name):
            yield Entry.of(at(table.column(name[:end])), int(name[end:]))
        elif table.placer and not table.has(name):
            yield Column(table, [Row(0, [""] * len(table.header))] * len(rows), table.key)
        else:
            yield at(table.column(name))


def kinds_of(columns: Iterable[Column], config: DatasetConfig) -> ColumnKinds:
    """Words are categories, and so are the numbers that the user says are."""
    named, kinds = set(map(plain, config.categorical)), ColumnKinds()
    for column in columns:
        if plain(column.name) in named:
            kinds[column.name] = "category"
        else:
            kinds |= {c.name: "category" if c.is_words else "number" for c in column.spread()}
            if config.rules.checks and kinds.get(column.name) == "category":
                _refuse_two_spellings(column)
    return kinds


def _refuse_two_spellings(column: Column) -> None:
    """Case parts symbols such as Co and CO, but in a longer word it is most likely a slip."""
    first: dict[str, str] = {}
    for word in sorted(set(map(cells.word, column.cells))):
        folded = word.casefold().rstrip(".")
        if len(folded) > 3 and cells.code(first.setdefault(folded, word)) != cells.code(word):
            raise UserError(
                f"{column.name} has both {first[folded]} and {word}. Spell them alike, or if they "
                f"differ, add 'dataset.categorical=[{column.name}]'."
            )


def unreadable_rows(table: Table, rows: Sequence[Row], kinds: ColumnKinds) -> dict[int, str]:
    """For predicting: the places of the rows with a cell that cannot be read, and the reason."""
    found = {}
    for name, column in zip(kinds, columns_named(table, rows, kinds, strict=False), strict=True):
        problems = column.problems() if kinds[name] == "number" else {}
        problems[UNCOMPUTED] = "cannot be read"
        for place, cell in enumerate(column.cells):
            if cell in problems:
                found[place] = f"'{cell}' in {name} {problems[cell]}"
    return found


def read_features(
    table: Table, rows: Sequence[Row], kinds: ColumnKinds, training: bool
) -> Features:
    labels, values = [], []
    for kind, column in zip(kinds.values(), columns_named(table, rows, kinds), strict=True):
        if kind == "category":
            labels.append(column.categories())
        else:
            own = table.header[column.place].strip()
            remedy = f"'dataset.categorical=[{own}]'; or leave it out with dataset.ignore"
            values.append(column.numbers(remedy if training else ""))
    parts = (np.stack(part, axis=1) if part else None for part in (labels, values))
    return Features.of(len(rows), *parts)
