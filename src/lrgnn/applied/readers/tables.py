"""A table as people save it, read a row at a time."""

import csv
import fnmatch
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lrgnn.applied.readers import grids
from lrgnn.applied.readers.grids import Grid, sdf_grid
from lrgnn.core.errors import UserError
from lrgnn.core.rules import READING, Rules, rules_of
from lrgnn.data.names import plain
from lrgnn.data.readers.streams import FORMATS, count_lines, open_binary, refuse_large, zipped_files

MAX_ROWS = 5_000_000  # for training; predictions are streamed
ENDINGS = ".csv", ".tsv", ".txt", ".xlsx", ".smi", ".sdf", ".sd"
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 50  # lines
_LONGEST_LINE = 2**27  # characters
csv.field_size_limit(2**31 - 1)  # A sequence or an abstract can pass the usual 131,072.


class Row(NamedTuple):
    line: int
    cells: list[str]  # one for each column
    problem: str = ""


@dataclass(frozen=True)
class Table:
    origin: Path | str  # its file, or what messages call it
    header: Sequence[str]
    key: int  # the column that holds the examples
    body: Callable[[], Grid]  # the rows after the header
    delimiter: str = ","
    unit: str = "line"
    every_row: bool = False  # is data, even a blank one
    ignored: tuple[str, ...] = ()  # the rest of its file
    placer: Callable[[int], str] | None = None  # says where a row is, if not by its number
    reading: int = READING  # the version of the rules for its cells

    @classmethod
    def open(cls, source: Path | pd.DataFrame, key: str, option: str = "") -> "Table":
        """The header is the row that names `key`, which also settles the delimiter.

        `option` is how the user can name another column.
        """
        if isinstance(source, pd.DataFrame):
            found = cls._in_grid("the DataFrame", partial(grids.frame_grid, source), "row", 1)
            return replace(_with_key(found, key, option), every_row=True)
        if not source.is_file():
            raise UserError(f"There is no file {source}.")
        kind = ending(source)
        if kind in (".sdf", ".sd"):
            found = cls._in_grid(source, partial(sdf_grid, source), "record", 1)
            return replace(found[0], every_row=True)
        if kind == ".smi":
            found = cls._in_grid(source, lambda: grids.smi_grid(_lines(source)), "line", 1)
            return found[0] if found else _with_key([], key, option, source)
        if kind == ".xls":
            raise UserError(f"{source} is in Excel's old format. Save it as .xlsx.")
        if kind == ".xlsx":
            return cls._in_workbook(source, key, option)
        head = list(islice(_lines(source), _HEADER_WITHIN))
        found = [
            cls(source, cells, 0, partial(_text_body, source, delimiter, start + lines), delimiter)
            for start in range(len(head))
            for delimiter, cells, lines in _readings(head[start:])
        ]
        return _with_key(found, key, option, source)

    @classmethod
    def without_header(cls, path: Path) -> "Table":
        """Commas, and as many columns as the first row has."""
        refuse_large(path)
        if not (first := next(filter(None, csv.reader(_lines(path))), None)):
            raise UserError(f"{path} is empty.")
        return cls(path, [""] * len(first), 0, partial(_text_body, path, ",", 0))

    @classmethod
    def _in_grid(
        cls, origin: Path | str, grid: Callable[[], Grid], unit: str, within: int
    ) -> list["Table"]:
        return [
            cls(origin, cells, 0, partial(_after, grid, count), unit=unit)
            for count, (_, cells) in enumerate(islice(grid(), within), start=1)
        ]

    @classmethod
    def _in_workbook(cls, path: Path, key: str, option: str) -> "Table":
        sheets = grids.sheet_names(path)
        found = {
            name: cls._in_grid(path, partial(grids.sheet_grid, path, name), "row", _HEADER_WITHIN)
            for name in sheets
        }
        keyed = (name for name in sheets if any(_places(t.header, key)[0] for t in found[name]))
        chosen = next(keyed, sheets[0])
        others = tuple(f"the sheet {name}" for name in sheets if name != chosen)
        return replace(_with_key(found[chosen], key, option, path), ignored=others)

    @cached_property
    def rules(self) -> Rules:
        return rules_of(self.reading)

    @cached_property
    def _places_by_name(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.header):
            places.setdefault(plain(name), []).append(place)
        return places

    def has(self, name: str) -> bool:
        return plain(name) in self._places_by_name

    def column(self, name: str) -> int:
        """The one of that name."""
        places = self._places_by_name.get(plain(name), [])
        if len(places) > 1:
            raise UserError(f"{self.origin} has {len(places)} columns named {name}.")
        if not places:
            raise UserError(
                f"{self.origin} has no column {name}. It has: {', '.join(self.header)}."
            )
        return places[0]

    def columns(self, name: str) -> list[int]:
        """The column of that name, a vector's entries, or those that match it as a pattern."""
        if (pattern := plain(name)) in self._places_by_name:
            return [self.column(name)]
        entry = re.escape(pattern) + r"\d+" if self.placer else ""
        found = (
            places
            for own, places in self._places_by_name.items()
            if own and (fnmatch.fnmatchcase(own, pattern) or re.fullmatch(entry, own))
        )
        return sorted({p for places in found for p in places} - {self.key}) or [self.column(name)]

    def rows(self) -> Iterator[Row]:
        """Blank rows, and the header again where files were joined, are not data."""
        width = len(self.header)
        for line, cells in self.body():
            filled = any(map(str.strip, cells)) or (cells == [""] and self.unit == "line")
            if self.every_row or (filled and cells != self.header):
                problem = ""
                if any(map(str.strip, cells[width:])):
                    extra = self.delimiter.join(cells[width:])
                    problem = f"it has {len(cells)} cells for {width} columns (then: {extra})"
                yield Row(line, (cells + [""] * width)[:width], problem)

    def all_rows(self, least: int = 1) -> list[Row]:
        if isinstance(self.origin, Path) and self._has_too_many_rows(self.origin):
            least = MAX_ROWS + 1
        rows = list(islice(self.rows(), MAX_ROWS + 1)) if least <= MAX_ROWS else []
        if not least <= len(rows) <= MAX_ROWS:
            raise UserError(f"{self.origin} must have from 1 to {MAX_ROWS:,} rows of data.")
        for row in rows:
            if row.problem:  # Its labels may be in the wrong columns.
                raise self.error(row.line, f"{row.problem}. Quote cells with '{self.delimiter}'")
        return rows

    def _has_too_many_rows(self, path: Path) -> bool:
        """Told from the bytes, before the rows take their time and memory."""
        lines, quoted = count_lines(path)
        if self.unit != "line" or lines <= MAX_ROWS + _HEADER_WITHIN:
            return False
        return not quoted or sum(1 for _, cells in self.body() if cells) > MAX_ROWS

    def place(self, line: int) -> str:
        return self.placer(line) if self.placer else f"{self.unit} {line}"

    def error(self, line: int, problem: str) -> UserError:
        return UserError(f"{self.origin}, {self.place(line)}: {problem}.")


def ending(path: Path) -> str:
    """Without any .gz; of a zip that holds one file, that file's."""
    if path.suffix.lower() == ".zip" and len(names := zipped_files(path)) == 1:
        path = Path(names[0])
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _places(header: Iterable[str], key: str) -> tuple[list[int], bool]:
    """The columns of that name, or else those with that word in theirs; and which it was."""
    names, wanted = list(map(plain, header)), plain(key)
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(names) if wanted in name.split()], bool(
        exact
    )


def _with_key(
    found: Sequence[Table], key: str, option: str, origin: object = "The DataFrame"
) -> Table:
    """Of these readings, in the order of their headers, the likeliest one that has `key`."""

    def rank(table: Table) -> tuple[bool, bool]:  # A title may hold the word too, but in one cell.
        return sum(bool(plain(name)) for name in table.header) > 1, _places(table.header, key)[1]

    advice = f" with {option}" if option else ""
    if not (keyed := [table for table in found if _places(table.header, key)[0]]):
        first = found[0].delimiter.join(found[0].header).strip()[:200] if found else ""
        start = f"It starts: {first}" if found else "It is empty."
        advice = f"; name another{advice}" if option else ""
        formats = f"\n{FORMATS}." if isinstance(origin, Path) else ""
        raise UserError(f"{origin} has no column {key}{advice}. {start}{formats}")
    table = max(keyed, key=rank)
    if len(places := _places(table.header, key)[0]) > 1:
        several = " and ".join(table.header[place] for place in places)
        raise UserError(f"{origin} has the columns {several}. Name just one{advice}.")
    return replace(table, key=places[0])


def _readings(lines: list[str]) -> list[tuple[str, list[str], int]]:
    """The first row with each delimiter, and the lines that it takes. Most cells come first."""
    readers = {each: csv.reader(lines, delimiter=each) for each in _DELIMITERS}
    readings = [(each, next(reader), reader.line_num) for each, reader in readers.items()]
    return sorted(readings, key=lambda reading: -len(reading[1]))


def _after(grid: Callable[[], Grid], count: int) -> Grid:
    return islice(grid(), count, None)


def _text_body(path: Path, delimiter: str, header_line: int) -> Grid:
    reader = csv.reader(islice(_lines(path), header_line, None), delimiter=delimiter, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}; look for a stray quotation mark.") from None


def _lines(path: Path) -> Iterator[str]:
    try:
        with open_binary(path) as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise UserError(f"{path} has a line of over {_LONGEST_LINE:,} characters.")
                yield line
    except UnicodeDecodeError:
        advice = "Save it as CSV UTF-8" if ending(path) in ENDINGS else FORMATS
        raise UserError(f"{path} is not UTF-8 text. {advice}.") from None
