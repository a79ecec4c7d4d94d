"""Tables that are not delimited text, as rows of cells. The first row is the header."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from lrgnn.core.errors import UserError, first_line
from lrgnn.data.readers.chemistry import rdkit
from lrgnn.data.readers.streams import open_binary

Grid = Iterator[tuple[int, list[str]]]  # each row with its number, as its own program shows it
_SMILES_AND_REST = re.compile(r"\s*(\S+(?: \|[^|]*\|)?)\s*(.*?)\s*", re.S)  # with any CXSMILES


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
            header += ["name"] * (len(header) == 1)
            yield number * named, header
            if named:
                continue
        if tabs and len(header) > 2:
            yield number, line.rstrip("\r\n").split("\t")
        else:
            yield number, [parts[1], *parts[2].split(None, len(header) - 2)]


def sdf_grid(path: Path) -> Grid:
    """Each record's structure as a SMILES, its title and its properties."""
    chem, quiet = rdkit()
    with open_binary(path) as file:  # RDKit would garble the error of a broken archive.
        file.seek(0, os.SEEK_END)

    def records(sanitize: bool) -> Iterator[Any]:
        with open_binary(path) as file:
            supplier = chem.ForwardSDMolSupplier(file, sanitize=sanitize)
            while True:
                with quiet():
                    record = next(supplier, supplier)
                if record is supplier:
                    return
                yield record

    try:
        names = dict.fromkeys(
            n for raw in records(False) if raw is not None for n in raw.GetPropNames()
        )
        taken = {name.casefold() for name in names}
        own = [f"{name} in the file" if name.casefold() == "smiles" else name for name in names]
        yield 0, ["smiles", "title" if "name" in taken else "name", *own]
        for number, (raw, clean) in enumerate(
            zip(records(False), records(True), strict=False), start=1
        ):
            if raw is None:
                yield number, ["?"]
                continue
            with quiet():  # An invalid structure gives an invalid SMILES, which is then explained.
                smiles = chem.MolToSmiles(raw if clean is None else clean)
            yield (
                number,
                [smiles, *(raw.GetProp(n) if raw.HasProp(n) else "" for n in ["_Name", *names])],
            )
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text.") from None


def sheet_names(path: Path) -> list[str]:
    book = _workbook(path)
    book.close()
    return [sheet.title for sheet in book.worksheets]


def sheet_grid(path: Path, name: str) -> Grid:
    book = _workbook(path)
    try:
        book[name].reset_dimensions()  # Some programs state them wrongly.
        for number, row in enumerate(book[name].iter_rows(values_only=True), start=1):
            yield number, list(map(as_text, row))
    finally:
        book.close()


def _workbook(path: Path) -> Any:
    try:
        import openpyxl
    except ImportError:
        raise UserError(
            "Excel files need openpyxl: pip install '.[chem]' in the checkout."
        ) from None
    try:
        return openpyxl.load_workbook(path, read_only=True, data_only=True)
    except Exception as error:  # Its zip and XML readers share no base class.
        raise UserError(f"{path} is not an Excel workbook ({first_line(error)}).") from None
