"""The TUDataset text format, read from a folder or straight out of a zip."""

import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from lrgnn.data.graphs import Graphs, Indices
from lrgnn.errors import UserError

MAX_FILE_BYTES = 2 * 2**30
_EDGES = "_A.txt"

# file name -> (its size, a function that reads it)
_Members = Mapping[str, tuple[int, Callable[[], bytes]]]


def read_tu(path: Path) -> Graphs:
    """The dataset takes its name from its files. An archive is never unpacked to disk."""
    if not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if path.is_dir():
        files = {file.name: (file.stat().st_size, file.read_bytes) for file in path.glob("*.txt")}
        return _TuFiles(path, files).graphs()
    try:
        with zipfile.ZipFile(path) as archive:
            members = {
                PurePosixPath(info.filename).name: (info.file_size, partial(archive.read, info))
                for info in archive.infolist()
            }
            return _TuFiles(path, members).graphs()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} is a broken archive ({error}). Replace or delete it.") from None


class _TuFiles:
    def __init__(self, source: Path, members: _Members) -> None:
        # macOS adds a hidden "._" twin of each file to the archives that it makes.
        names = [
            file.removesuffix(_EDGES)
            for file in sorted(members)
            if file.endswith(_EDGES) and not file.startswith("._")
        ]
        if len(names) != 1:
            found = ", ".join(name + _EDGES for name in names) or "none"
            raise UserError(f"{source} should hold one edge list NAME{_EDGES}; found {found}.")
        self._source, self._members, self._name = source, members, names[0]

    def graphs(self) -> Graphs:
        indicator = self._table("graph_indicator", columns=1)[0]
        sizes = self._sizes(indicator)
        graph_labels = self._labels("graph_labels", len(sizes), "graphs")
        node_labels = None
        if self._file("node_labels") in self._members:
            node_labels = self._labels("node_labels", len(indicator), "nodes")
        edges = self._edges(indicator.to_numpy(), sizes)
        return Graphs.from_edges(self._name, sizes, edges, graph_labels, node_labels)

    def _sizes(self, indicator: pd.Series) -> Indices:
        steps = np.diff(indicator, prepend=0)
        in_order = (indicator > 0) & np.isin(steps, (0, 1))
        self._require("graph_indicator", in_order, "graphs must be numbered 1, 2, 3... in order")
        return np.bincount(indicator)[1:]

    def _labels(self, part: str, expected: int, owners: str) -> Indices:
        labels = self._table(part, columns=1)[0].to_numpy()
        if len(labels) != expected:
            raise self._error(part, f"there are {expected:,} {owners} and {len(labels):,} labels")
        return labels

    def _edges(self, indicator: Indices, sizes: Indices) -> Indices:
        table = self._table("A", columns=2)
        known = ((table >= 1) & (table <= len(indicator))).all(axis=1)
        self._require(
            "A", known, f"nodes are numbered 1 to {len(indicator):,}; this edge's are not"
        )
        edges = table.to_numpy().T - 1
        if edges.max() < sizes.max() < len(indicator) / 2 and table.duplicated().any():
            raise self._error(
                "A",
                f"every edge lies within the first {edges.max() + 1} of {len(indicator):,} nodes, "
                "so node numbers seem to start again in each graph. "
                "Number the nodes through the whole dataset",
            )
        inside = pd.Series(indicator[edges[0]] == indicator[edges[1]], index=table.index)
        self._require("A", inside, "this edge joins two different graphs")
        return edges

    def _table(self, part: str, columns: int) -> pd.DataFrame:
        """Whole numbers, indexed by their line from 0, with blank lines left out."""
        if self._file(part) not in self._members:
            raise self._error(part, "the file is missing")
        size, read = self._members[self._file(part)]
        if size > MAX_FILE_BYTES:
            raise self._error(part, f"{size:,} bytes is past the limit of {MAX_FILE_BYTES:,}")
        try:
            # The spare column shows where a line has a value too many.
            table = pd.read_csv(
                BytesIO(read()),
                names=range(columns + 1),
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except UnicodeDecodeError:
            raise self._error(part, "the file is not UTF-8 text") from None
        except pd.errors.ParserError as error:
            raise self._error(part, str(error).strip()) from None
        wanted = "one whole number" if columns == 1 else "two whole numbers with a comma between"
        if not table.index.equals(pd.RangeIndex(len(table))):  # pandas took a long line's start
            raise self._error(part, f"expected {wanted}", line=1)
        table = table.dropna(how="all")
        if table.empty:
            raise self._error(part, "the file is empty")
        spare = table[columns]
        numbers = table.iloc[:, :columns].apply(pd.to_numeric, errors="coerce")
        whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all(axis=1)
        self._require(part, whole & spare.isna(), f"expected {wanted}")
        return numbers.astype(np.int64)

    def _require(self, part: str, holds: pd.Series, problem: str) -> None:
        if not holds.all():
            raise self._error(part, problem, line=holds.index[~holds][0] + 1)

    def _error(self, part: str, problem: str, line: int | None = None) -> UserError:
        place = self._file(part) if line is None else f"{self._file(part)}, line {line}"
        return UserError(f"{self._source}: {place}: {problem}.")

    def _file(self, part: str) -> str:
        return f"{self._name}_{part}.txt"
