"""One column of a table, as a target or as a feature."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import ColumnKinds
from lrgnn.data.readers.grids import UNCOMPUTED
from lrgnn.data.readers.tables import Row, Table, plain
from lrgnn.data.targets import Target
from lrgnn.plain import category

_MISSING = "", "na", "n/a", "#n/a", "nan", "null", "<na>", "?"
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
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
    def _given(self) -> list[str]:
        """Each different cell that is not missing, in order of appearance."""
        return [cell for cell in dict.fromkeys(self.cells) if cell.lower() not in _MISSING]

    @cached_property
    def _words(self) -> list[str]:
        return [cell for cell in self._given if not _NUMBER.fullmatch(cell.lower())]

    @property
    def is_words(self) -> bool:
        return len(self._words) == len(self._given) > 0

    def target(self, as_classes: bool) -> Target:
        if self.is_words or (self._words and as_classes):
            return Target.from_words([None if c.lower() in _MISSING else c for c in self.cells])
        numbers, spellings = self.numbers("dataset.task=classification"), dict[float, str]()
        for cell, _ in Counter(self.cells).most_common():
            if cell.lower() not in _MISSING:
                spellings.setdefault(float(cell.replace(",", ".")), cell)
        return Target(numbers, spellings)

    def numbers(self, remedy: str) -> np.ndarray:
        """NaN where missing. `remedy` is the option that would read its words."""
        for cell, problem in self.problems().items():
            if cell in self._words:
                problem += ", and other cells are. Correct it or leave it empty"
                problem += f"; if these are classes, add {remedy}" * bool(remedy)
            raise self._error(cell, problem)
        numbers = {cell: float(cell.replace(",", ".")) for cell in self._given}
        return np.array([numbers.get(cell, math.nan) for cell in self.cells], float)

    def problems(self) -> dict[str, str]:
        """The cells that cannot be read as numbers, each with the reason."""
        found = dict.fromkeys(self._words, "is not a number")
        numbers = [cell for cell in self._given if cell not in found]
        commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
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
        infinite = [cell for cell in numbers if not math.isfinite(float(cell.replace(",", ".")))]
        return found | dict.fromkeys(infinite, "is not finite")

    def categories(self) -> np.ndarray:
        """A number for each text, the same in any file. Case counts: CO is not Co."""
        codes = {cell: _code(cell) for cell in set(self.cells)}
        return np.array([codes[cell] for cell in self.cells], np.int64)

    def group_keys(self) -> np.ndarray:
        """An example with no value belongs with no other."""
        codes = self.categories()
        return np.where(codes == category(""), -1 - np.arange(len(codes)), codes)

    def _error(self, cell: str, problem: str) -> UserError:
        line, cells, _ = self.rows[self.cells.index(cell)]
        return self.table.error(line, f"'{cells[self.place]}' in {self.name} {problem}")


def kinds_of(columns: Sequence[Column], categorical: Sequence[str]) -> ColumnKinds:
    """Words are categories, and so are the numbers that the user says are."""
    named = set(map(plain, categorical))
    return {
        c.name: "category" if c.is_words or plain(c.name) in named else "number" for c in columns
    }


def unreadable_rows(table: Table, rows: Sequence[Row], kinds: ColumnKinds) -> dict[int, str]:
    """For predicting: the places of the rows with a cell that cannot be read, and the reason."""
    found = {}
    for name, kind in kinds.items():
        column = Column(table, rows, table.column(name), strict=False)
        problems = column.problems() if kind == "number" else {}
        problems[UNCOMPUTED] = "cannot be read"
        for place, cell in enumerate(column.cells):
            if cell in problems:
                found[place] = f"'{cell}' in {name} {problems[cell]}"
    return found


def read_features(
    table: Table, rows: Sequence[Row], kinds: ColumnKinds, training: bool
) -> Features:
    labels, values = [], []
    for name, kind in kinds.items():
        column = Column(table, rows, table.column(name))
        if kind == "category":
            labels.append(column.categories())
        else:
            values.append(column.numbers(f"'dataset.categorical=[{name}]'" * training))
    return Features.of(
        len(rows), *(np.stack(part, axis=1) if part else None for part in (labels, values))
    )


def _code(cell: str) -> int:
    text = "" if cell.lower() in _MISSING and cell != "Na" else unicodedata.normalize("NFKC", cell)
    if re.fullmatch(r"-?\d+[.,]0+", text):  # An empty cell makes pandas write whole numbers so.
        text = re.split("[.,]", text)[0]
    return category(text)
