"""A CSV or TSV file as people save it, read a row at a time."""

import csv
import fnmatch
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from lrgnn.core.errors import UserError
from lrgnn.core.files import MAX_INPUT_BYTES

MAX_ROWS = 5_000_000  # for training; predictions are streamed
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 50  # lines


class Row(NamedTuple):
    line: int
    cells: list[str]  # one for each column
    problem: str = ""


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: Sequence[str]
    header_line: int  # 0 where the file has none
    key: int  # the column that holds the examples

    @classmethod
    def open(cls, path: Path, key: str, option: str) -> Self:
        """The header is the line that names `key`, which also settles the delimiter.

        `option` is how the user can name another column.
        """
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        lines, wanted = list(islice(_lines(path), _HEADER_WITHIN)), plain(key)
        found = []
        for number, line in enumerate(lines, start=1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])
                names = list(map(plain, cells))
                exact = [place for place, name in enumerate(names) if name == wanted]
                if places := exact or [p for p, n in enumerate(names) if wanted in n.split()]:
                    # A title may hold the word too, but it fills one cell.
                    rank = sum(map(bool, names)) > 1, bool(exact), -number, len(cells)
                    found.append((rank, places, cls(path, delimiter, cells, number, places[0])))
        if not found:
            start = f"It starts: {lines[0].strip()[:200]}" if lines else "It is empty."
            raise UserError(f"{path} has no column {key}; name another with {option}. {start}")
        _, places, table = max(found, key=lambda each: each[0])
        if len(places) > 1:
            several = " and ".join(table.header[place] for place in places)
            raise UserError(f"{path} has the columns {several}. Name just one with {option}.")
        return table

    @classmethod
    def without_header(cls, path: Path) -> Self:
        """Commas, and as many columns as the first row has."""
        _check_size(path)
        if not (first := next(filter(None, csv.reader(_lines(path))), None)):
            raise UserError(f"{path} is empty.")
        return cls(path, ",", [""] * len(first), 0, 0)

    def columns(self, name: str) -> list[int]:
        """The column of that name, or all but the key that match it as a pattern with *."""
        names = list(map(plain, self.header))
        places = [place for place, own in enumerate(names) if own == plain(name)]
        if len(places) > 1:
            raise UserError(f"{self.path} has {len(places)} columns named {name}.")
        places = places or [
            place
            for place, own in enumerate(names)
            if own and place != self.key and fnmatch.fnmatchcase(own, plain(name))
        ]
        if not places:
            raise UserError(f"{self.path} has no column {name}. It has: {', '.join(self.header)}.")
        return places

    def rows(self) -> Iterator[Row]:
        """Blank rows, and the header again where files were joined, are not data."""
        lines = islice(_lines(self.path), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, strict=True)
        width, line = len(self.header), self.header_line + 1
        try:
            for cells in reader:
                if (any(map(str.strip, cells)) or cells == [""]) and cells != self.header:
                    problem = ""
                    if any(map(str.strip, cells[width:])):
                        extra = self.delimiter.join(cells[width:])
                        problem = f"it has {len(cells)} cells for {width} columns (then: {extra})"
                    yield Row(line, (cells + [""] * width)[:width], problem)
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"{error}; look for a stray quotation mark") from None

    def all_rows(self) -> list[Row]:
        _check_size(self.path)
        rows = list(islice(self.rows(), MAX_ROWS + 1))
        if not 0 < len(rows) <= MAX_ROWS:
            raise UserError(f"{self.path} must have from 1 to {MAX_ROWS:,} rows of data.")
        for row in rows:
            if row.problem:  # Its labels may be in the wrong columns.
                raise self.error(row.line, f"{row.problem}. Quote cells with '{self.delimiter}'")
        return rows

    def error(self, line: int, problem: str) -> UserError:
        return UserError(f"{self.path}, line {line}: {problem}.")


def plain(name: str) -> str:
    """A name without what people do not see as a difference."""
    return (
        re.sub(r"[\s_\"'\ufeff\u200b]+", " ", unicodedata.normalize("NFKC", name))
        .strip()
        .casefold()
    )


def _check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_INPUT_BYTES:
        raise UserError(f"{path} has {size:,} bytes; the limit is {MAX_INPUT_BYTES:,}.")


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
