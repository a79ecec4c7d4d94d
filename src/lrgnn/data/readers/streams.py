"""A user's file as bytes, compressed or not, and its size before anything is made of it."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import MAX_INPUT_BYTES

_CHUNK_BYTES = 2**22
FORMATS = (
    "lrgnn reads tables of SMILES or texts (CSV, TSV, XLSX, SDF, SMI), folders of GraphML files, "
    "folders with edges.csv and graphs.csv, and the TU format. Load any other as networkx or PyG "
    "graphs, and give those to lrgnn.fit"
)


def zipped_files(path: Path) -> list[str]:
    """Without folders and the hidden files that macOS adds; none if it is no archive."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return [name for name in names if name[-1] != "/" and not Path(name).name.startswith(".")]


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    try:
        if path.suffix.lower() == ".zip":
            if len(names := zipped_files(path)) != 1:
                raise UserError(f"{path} holds {len(names)} files, and must hold one. Unpack it.")
            with zipfile.ZipFile(path) as archive, archive.open(names[0]) as member:
                yield member
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield file
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is a broken archive ({first_line(error)}). Replace it.") from None


def count_lines(path: Path) -> tuple[int, bool]:
    """The lines that are not empty, and whether it has quotes, which can hold line ends."""
    with open_binary(path) as file:
        return count_lines_in(file, str(path), path.stat().st_size)


def refuse_large(path: Path) -> None:
    """Before anything of it is held in memory."""
    if path.is_file():
        count_lines(path)


def count_lines_in(file: Any, name: str, size: int) -> tuple[int, bool]:
    lines, quoted, read = 0, False, 0
    while max(size, read) <= MAX_INPUT_BYTES and (chunk := file.read(_CHUNK_BYTES)):
        codes = np.frombuffer(chunk, np.uint8)
        ends = (codes == ord("\n")) | (codes == ord("\r"))
        lines += int(np.count_nonzero(ends[1:] & ~ends[:-1]))
        quoted, read = quoted or b'"' in chunk, read + len(chunk)
    if max(size, read) > MAX_INPUT_BYTES:
        raise UserError(f"{name} is past the limit of {MAX_INPUT_BYTES:,} bytes, uncompressed.")
    return lines, quoted
