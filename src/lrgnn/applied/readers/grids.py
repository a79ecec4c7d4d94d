"""Tables that are not delimited text, as rows of cells. The first row is the header."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import pandas as pd

from lrgnn.applied.readers.chemistry import NO_STRUCTURE, rdkit
from lrgnn.core.errors import UserError, first_line
from lrgnn.data.readers.streams import open_binary, refuse_large

Grid = Iterator[tuple[int, list[str]]]  # each row with its number, as its own program shows it
UNCOMPUTED = "#formula without a value"
_SMILES_AND_REST = re.compile(r"\s*(\S+(?: \|[^|]*\|)?)\s*(.*?)\s*", re.S)  # with any CXSMILES
_COUNTS = re.compile(r".*V[23]000\s*|([ \d]{2}\d){2}[ \d]*")  # the fourth line of a structure
_NAMED = re.compile(r">.*?<(.*)>")
_END = re.compile(r"M +END\s*")


def as_text(value: Any) -> str:
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    return str(value)


def frame_grid(frame: pd.DataFrame) -> Grid:
    rows = enumerate(frame.itertuples(index=False, name=None))
    return ((number, list(map(as_text, row))) for number, row in chain([(-1, frame.columns)], rows))


def smi_grid(lines: Iterable[str]) -> Grid:
    """A SMILES, blank space and a name; or the columns that a header line names."""
    header: list[str] = []
    for number, line in enumerate(lines, start=1):
        if not (parts := _SMILES_AND_REST.fullmatch(line)) or parts[1].startswith("#"):
            continue
        if not header:
            named, tabs = "smiles" in parts[1].lower(), "\t" in line.strip()
            header = line.strip().split("\t" if tabs else None) if named else ["smiles", "name"]
            if len(header) == 1:
                header.append("name")
            yield number * named, header
            if named:
                continue
        if tabs and len(header) > 2:
            yield number, line.rstrip("\r\n").split("\t")
        else:
            yield number, [parts[1], *parts[2].split(None, len(header) - 2)]


def sheet_names(path: Path) -> list[str]:
    book = _workbook(path)
    book.close()
    return [sheet.title for sheet in book.worksheets]


def sheet_grid(path: Path, name: str) -> Grid:
    """A merged cell's value fills its range, unless it stands alone in its row as a title does."""
    book = _workbook(path)
    try:
        book[name].reset_dimensions()  # Some programs state them wrongly.
        merged, uncomputed = _merges_and_uncomputed(book[name])
        filling: list[tuple[range, int, str]] = []  # columns, last row, value
        for number, row in enumerate(book[name].iter_rows(values_only=True), start=1):
            cells = dict(enumerate(map(as_text, row)))
            cells |= dict.fromkeys(uncomputed.get(number, ()), UNCOMPUTED)
            if sum(map(bool, cells.values())) > 1:
                filling += [(c, last, cells.get(c[0], "")) for c, last in merged.get(number, ())]
            filling = [each for each in filling if each[1] >= number]
            cells |= {column: value for columns, _, value in filling for column in columns}
            yield number, [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]
    finally:
        book.close()


def _merges_and_uncomputed(sheet: Any) -> tuple[dict[int, Any], dict[int, list[int]]]:
    """By row: the ranges that start there, and the formulas that were saved without a value.

    openpyxl gives neither while it streams, and needs 50 times a file's size if it does not.
    """
    from openpyxl.utils import range_boundaries

    merged, uncomputed = defaultdict(list), defaultdict(list)
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                merged[top].append((range(left - 1, right), bottom))
            elif tag == "c" and element.find("{*}f") is not None:
                if not element.findtext("{*}v") and element.get("t") != "str" and element.get("r"):
                    column, row, *_ = range_boundaries(element.get("r"))
                    uncomputed[row].append(column - 1)
            elif tag == "row":
                element.clear()
    return merged, uncomputed


def _workbook(path: Path) -> Any:
    try:
        import openpyxl
    except ImportError:
        raise UserError(
            "Excel files need openpyxl: pip install '.[chem]' in the checkout."
        ) from None
    refuse_large(path)
    with open_binary(path) as file:
        content = io.BytesIO(file.read())
    try:
        return openpyxl.load_workbook(content, read_only=True, data_only=True)
    except Exception as error:  # Its zip and XML readers share no base class.
        raise UserError(f"{path} is not an Excel workbook ({first_line(error)}).") from None


def sdf_grid(path: Path) -> Grid:
    """Each record's structure as a SMILES, its title and its properties."""
    names = dict.fromkeys(name for _, properties in _records(path) for name in properties)
    taken = {name.casefold() for name in names}
    own = [f"{name} in the file" if name.casefold() == "smiles" else name for name in names]
    yield 0, ["smiles", "title" if "name" in taken else "name", *own]
    for number, (structure, properties) in enumerate(_records(path), start=1):
        yield number, [_smiles(structure), structure[0], *(properties.get(n, "") for n in names)]


def _smiles(structure: list[str]) -> str:
    chem, quiet = rdkit()
    with quiet():  # An invalid structure gives an invalid SMILES, which is then explained.
        for sanitize in True, False:
            if molecule := chem.MolFromMolBlock("\n".join(structure), sanitize=sanitize):
                return chem.MolToSmiles(molecule)
    return NO_STRUCTURE


def _records(path: Path) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Bytes that are not UTF-8, as in a vendor's comments, stay visible as escapes."""
    with open_binary(path) as raw, io.TextIOWrapper(raw, "utf-8-sig", "backslashreplace") as file:
        parts = groupby(file, lambda line: line.strip() == "$$$$")
        texts = (
            [line.rstrip("\n").lstrip("\ufeff") for line in p] for ends, p in parts if not ends
        )
        for number, lines in enumerate((t for t in texts if "".join(t).strip(" \t\x1a")), start=1):
            if "\0" in "".join(lines[:4]):
                raise UserError(f"{path}, record {number}: it is not UTF-8 text. Save it as UTF-8.")
            if len(ends := [n for n, line in enumerate(lines) if _END.fullmatch(line)]) > 1:
                raise UserError(
                    f"{path}, record {number}: it has two structures and no $$$$ between."
                )
            named = (n for n, line in enumerate(lines) if _NAMED.match(line))
            end = ends[0] + 1 if ends else next(named, len(lines))
            counts = [n for n, line in enumerate(lines[:end]) if _COUNTS.fullmatch(line)] or [3]
            # Stray blank lines, or a lost blank title, move the line of counts.
            place = max(counts, key=lambda n: ("V" in "".join(lines[n : n + 1]), n == 3, -n))
            header = ["", "", "", *lines[:place]][-3:]
            yield [*header, *lines[place:end]], _properties(lines[end:])


def _properties(lines: list[str]) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    name, after_blank = "", True
    for line in lines:
        # A value can start with > too, as a bound does.
        if (named := _NAMED.match(line)) or (after_blank and line.startswith(">")):
            name = (named[1] if named else line[1:].strip()) or "unnamed"
            while name in values:
                name += " again"
            values[name] = []
        elif name or line.strip():
            values.setdefault(name := name or "unnamed", []).append(line)
        after_blank = not line.strip()
    return {name: "\n".join(each).strip("\n") for name, each in values.items()}
