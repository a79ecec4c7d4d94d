"""The TUDataset text format, read from a folder or straight out of a zip."""

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from lrgnn.core.errors import UserError
from lrgnn.core.files import MAX_INPUT_BYTES
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Indices, Labels
from lrgnn.data.readers.downloads import check_counts, find_file
from lrgnn.data.targets import Target, make_labels
from lrgnn.options.settings import DatasetConfig, TaskKind

_EDGES = "_A.txt"
_COUNTS = {1: "one", 2: "two"}

# file name -> (its size, a function that reads it)
_Members = Mapping[str, tuple[int, Callable[[], bytes]]]


def load_tu(config: DatasetConfig) -> Graphs:
    path = Path(config.path or find_file("tu", f"{config.name}.zip", config.url, read_tu))
    graphs = read_tu(path.expanduser(), config.task, config.node_attributes)
    return check_counts(graphs, config, path)


def read_tu(path: Path, kind: TaskKind | None = "auto", node_attributes: bool = True) -> Graphs:
    """The dataset takes its name from its files. An archive is never unpacked to disk.

    Without a `kind` of task, the targets are not read.
    """
    if not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if path.is_dir():
        files = {file.name: (file.stat().st_size, file.read_bytes) for file in path.glob("*.txt")}
        return _TuFiles(path, files).graphs(kind, node_attributes)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {
                PurePosixPath(info.filename).name: (info.file_size, partial(archive.read, info))
                for info in archive.infolist()
            }
            return _TuFiles(path, members).graphs(kind, node_attributes)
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

    def graphs(self, kind: TaskKind | None, node_attributes: bool) -> Graphs:
        indicator = self._table("graph_indicator", columns=1)[0]
        sizes, nodes = self._sizes(indicator), len(indicator)
        labels = self._targets(len(sizes), kind) if kind else Labels.none(len(sizes))
        edges = self._edges(indicator.to_numpy(), sizes)
        values = self._optional("node_attributes", nodes) if node_attributes else None
        node_features = Features.of(nodes, self._optional("node_labels", nodes), values)
        parts = [
            self._optional(f"edge_{part}", edges.shape[1]) for part in ("labels", "attributes")
        ]
        edge_features = Features.of(edges.shape[1], *parts)
        linked = edge_features if any(edge_features.columns) else None
        return Graphs.from_edges(self._name, sizes, edges, labels, node_features, linked)

    def _targets(self, graphs: int, kind: TaskKind) -> Labels:
        """Classes are in the graphs' labels, and measurements in their attributes."""
        measured = self._file("graph_attributes") in self._members and (
            kind == "regression" or self._file("graph_labels") not in self._members
        )
        columns = self._rows("graph_attributes" if measured else "graph_labels", graphs, kind).T
        names = ["label"] if len(columns) == 1 else [f"label{n}" for n in range(len(columns))]
        if kind == "auto":
            kind = "regression" if measured else "classification"
        return make_labels(dict(zip(names, map(Target, columns.astype(float)), strict=True)), kind)

    def _sizes(self, indicator: pd.Series) -> Indices:
        steps = np.diff(indicator, prepend=0)
        in_order = (indicator > 0) & np.isin(steps, (0, 1))
        self._require("graph_indicator", in_order, "graphs must be numbered 1, 2, 3... in order")
        return np.bincount(indicator)[1:]

    def _optional(self, part: str, expected: int) -> np.ndarray | None:
        return self._rows(part, expected) if self._file(part) in self._members else None

    def _rows(self, part: str, expected: int, kind: TaskKind = "auto") -> np.ndarray:
        owner, _, content = part.partition("_")
        whole = content == "labels" and kind != "regression"
        rows = self._table(part, whole=whole).to_numpy()
        if len(rows) != expected:
            raise self._error(part, f"there are {expected:,} {owner}s and {len(rows):,} {content}")
        return rows

    def _edges(self, indicator: Indices, sizes: Indices) -> Indices:
        table = self._table("A", columns=2)
        known = ((table >= 1) & (table <= len(indicator))).all(axis=1)
        self._require(
            "A", known, f"nodes are numbered 1 to {len(indicator):,}; this edge's are not"
        )
        edges = table.to_numpy().T - 1
        if table.duplicated().any() and edges.max() < sizes.max() < len(indicator) / 2:
            raise self._error(
                "A",
                f"every edge lies within the first {edges.max() + 1} of {len(indicator):,} nodes, "
                "so node numbers seem to start again in each graph. "
                "Number the nodes through the whole dataset",
            )
        inside = pd.Series(indicator[edges[0]] == indicator[edges[1]], index=table.index)
        self._require("A", inside, "this edge joins two different graphs")
        return edges

    def _table(self, part: str, columns: int | None = None, whole: bool = True) -> pd.DataFrame:
        """Numbers, indexed by their line from 0, with blank lines left out.

        Unless told, there are as many columns as the first line has.
        """
        if self._file(part) not in self._members:
            raise self._error(part, "the file is missing")
        size, read = self._members[self._file(part)]
        if size > MAX_INPUT_BYTES:
            raise self._error(part, f"{size:,} bytes is past the limit of {MAX_INPUT_BYTES:,}")
        content = read()
        first = re.search(rb"[\w.][^\r\n]*", content)
        columns = columns or 1 + (first[0].rstrip(b", \t").count(b",") if first else 0)
        try:
            # The spare column shows where a line has a value too many.
            table = pd.read_csv(
                BytesIO(content),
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
        wanted = f"{_COUNTS.get(columns, columns)} {'whole' if whole else 'finite'} number"
        wanted += "s with a comma between" if columns > 1 else ""
        if not table.index.equals(pd.RangeIndex(len(table))):  # pandas took a long line's start
            raise self._error(part, f"expected {wanted}", line=1)
        table = table.dropna(how="all")
        if table.empty and part != "A" and not part.startswith("edge"):
            raise self._error(part, "the file is empty")
        spare = table[columns]
        numbers = table.iloc[:, :columns].apply(pd.to_numeric, errors="coerce")
        fits = numbers.abs() < (2**53 if whole else float(np.finfo(np.float32).max))
        if whole:
            fits &= numbers == numbers.round()
        self._require(part, fits.all(axis=1) & spare.isna(), f"expected {wanted}")
        return numbers.astype(np.int64 if whole else np.float64)

    def _require(self, part: str, holds: pd.Series, problem: str) -> None:
        if not holds.all():
            raise self._error(part, problem, line=holds.index[~holds][0] + 1)

    def _error(self, part: str, problem: str, line: int | None = None) -> UserError:
        place = self._file(part) if line is None else f"{self._file(part)}, line {line}"
        return UserError(f"{self._source}: {place}: {problem}.")

    def _file(self, part: str) -> str:
        return f"{self._name}_{part}.txt"
