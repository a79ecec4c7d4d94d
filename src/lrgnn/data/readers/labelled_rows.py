"""A table as a dataset: its examples, its targets and its split."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.data.graphs import Graphs, Indices, Labels
from lrgnn.data.readers.tables import Row, Table, plain
from lrgnn.data.targets import Target, make_labels
from lrgnn.options.settings import DatasetConfig

_MISSING = "", "na", "n/a", "#n/a", "nan", "null", "<na>", "?"
_PARTS = {"train": 0, "training": 0, "test": 2, "testing": 2}
_PARTS |= dict.fromkeys(["valid", "validation", "val", "dev"], 1)
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # thousands, or three decimals
_LINES_SHOWN = 5
Example = TypeVar("Example")


class LabelledRows:
    """Everything is checked on construction, before the examples themselves are read."""

    def __init__(self, config: DatasetConfig) -> None:
        path, key = Path(str(config.path)).expanduser(), config.column or config.inputs
        self._table = table = Table.open(path, key, "dataset.column=")
        self._name, self._kind, self.rows = config.name or path.stem, config.task, table.all_rows()
        self._parts, split = None, None
        if config.split not in ("random", "scaffold"):
            split = table.columns(config.split)[0]
            self._parts = np.array([self._part(row, split) for row in self.rows])
        places = self._target_columns(config.targets, split)
        self._targets = {table.header[place].strip(): self._target(place) for place in places}
        self._labelled = np.isfinite([t.numbers for t in self._targets.values()]).sum(axis=0) > 0
        self._labels(np.flatnonzero(self._labelled))

    def read(
        self,
        parse: Callable[[str], Example | str],
        join: Callable[[str, Sequence[Example], Labels], Graphs],
    ) -> Graphs:
        """`parse` gives a cell's example, or a reason; rows with a reason are left out."""
        table, examples, unlabelled, unread = self._table, {}, [], []
        for number, row in enumerate(self.rows):
            if not self._labelled[number]:
                unlabelled.append(row.line)
            elif isinstance(example := parse(row.cells[table.key]), str):
                unread.append(row.line)
            else:
                examples[number] = example
        column = table.header[table.key]
        if len(unread) > len(examples):
            raise table.error(unread[0], f"most cells of {column} cannot be read")
        kept, split = np.array(list(examples)), None
        if self._parts is not None:
            train, validation, test = (np.flatnonzero(self._parts[kept] == n) for n in range(3))
            split = train, validation, test
        skipped = {"no label": unlabelled, f"no readable {column}": unread}
        return replace(
            join(self._name, list(examples.values()), self._labels(kept)),
            notes=tuple(_skip_note(lack, lines) for lack, lines in skipped.items() if lines),
            official_split=split,
            skipped_lines=tuple(sorted(unlabelled + unread)),
        )

    def _labels(self, kept: Indices) -> Labels:
        targets = {n: t._replace(numbers=t.numbers[kept]) for n, t in self._targets.items()}
        return make_labels(targets, self._kind)

    def _target_columns(self, names: Sequence[str], split: int | None) -> list[int]:
        table = self._table
        others = [p for p, name in enumerate(table.header) if name and p not in (table.key, split)]
        if not names and len(others) != 1:
            choices = ", ".join(table.header[place] for place in others) or "no other column"
            raise UserError(f"Name what to predict with 'dataset.targets=[..]': {choices}.")
        named = dict.fromkeys(place for name in names for place in table.columns(name))
        if names and not named.keys() & set(others):
            raise UserError(f"{names[0]} is the input or the split, and cannot be a target too.")
        return [place for place in named or others if place in others]

    def _part(self, row: Row, place: int) -> int:
        if (word := plain(row.cells[place])) not in _PARTS:
            raise self._table.error(row.line, f"the split '{word}' is not train, valid or test")
        return _PARTS[word]

    def _target(self, place: int) -> Target:
        # Spreadsheets and word processors have a minus of their own.
        cells = [" ".join(row.cells[place].replace("\u2212", "-").split()) for row in self.rows]
        given = {row: cell for row, cell in enumerate(cells) if cell.lower() not in _MISSING}
        words = [row for row, cell in given.items() if not _NUMBER.fullmatch(cell.lower())]
        if words and (self._kind == "classification" or len(words) == len(given)):
            return Target.from_words([given.get(row) for row in range(len(cells))])
        if words:
            raise self._error(
                words[0],
                place,
                "is not a number, and other cells are. Mend it or leave it empty; "
                "if these are classes, add dataset.task=classification",
            )
        self._check_separators(given, place)
        numbers = np.full(len(cells), np.nan)
        spellings: dict[float, str] = {}
        for row, cell in given.items():
            numbers[row] = float(cell.replace(",", "."))
            if not math.isfinite(numbers[row]):
                raise self._error(row, place, "is not finite")
        for cell, _ in Counter(given.values()).most_common():
            spellings.setdefault(float(cell.replace(",", ".")), cell)
        return Target(numbers, spellings)

    def _check_separators(self, cells: dict[int, str], place: int) -> None:
        commas, points = ([row for row, cell in cells.items() if mark in cell] for mark in ",.")
        if commas and points:
            raise self._error(commas[0], place, "has a comma, and other cells a point. Use one")
        # The mark that is not the file's usual one may group thousands.
        unusual = points if self._table.delimiter == ";" else commas
        if unusual and all(_GROUPED.fullmatch(cells[row]) for row in unusual):
            raise self._error(
                unusual[0],
                place,
                "may be thousands or decimals. Write it without grouping, or with a 4th decimal",
            )

    def _error(self, row: int, place: int, problem: str) -> UserError:
        line, cells, _ = self.rows[row]
        return self._table.error(line, f"'{cells[place]}' in {self._table.header[place]} {problem}")


def _skip_note(lack: str, lines: Sequence[int]) -> str:
    shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + " and more" * (len(lines) > _LINES_SHOWN)
    return f"{len(lines):,} rows with {lack} are left out (line {shown})"
