"""The TUDataset text format, read from a folder or straight out of a zip."""

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.config.settings import DatasetConfig, TaskKind
from lrgnn.core.errors import UserError, counted, some
from lrgnn.data.edges import restricted
from lrgnn.data.features.encoding import MAX_WIDTH, Features
from lrgnn.data.graphs import MAX_NODES, Graphs, Indices, Labels
from lrgnn.data.readers.downloads import check_counts, find_file
from lrgnn.data.readers.streams import FORMATS, count_lines_in
from lrgnn.data.targets import Target, make_labels

_EDGES = "_A.txt"
_COUNTS = {1: "one", 2: "two"}

# file name -> (its size, a function that opens it)
_Members = Mapping[str, tuple[int, Callable[[], Any]]]


def load_tu(config: DatasetConfig) -> Graphs:
    path = Path(config.path or find_file("tu", f"{config.name}.zip", config.url, read_tu))
    graphs = read_tu(path.expanduser(), config.task, config.node_attributes)
    # Published files repeat edges by accident. PyG's reader drops them too.
    keeps_repeats = config.is_own and not config.rules.tu_alike
    return check_counts(graphs if keeps_repeats else restricted(graphs), config, path)


def read_tu(path: Path, kind: TaskKind | None = "auto", node_attributes: bool = True) -> Graphs:
    """The dataset takes its name from its files. An archive is never unpacked to disk.

    Without a `kind` of task, the targets are not read.
    """
    if not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if path.is_dir():
        if not any(path.glob(f"*{_EDGES}")):  # PyG downloads into ROOT/NAME/raw.
            raws = [*path.glob(f"raw/*{_EDGES}"), *path.glob(f"*/raw/*{_EDGES}")]
            path = raws[0].parent if len(raws) == 1 else path
        files = {
            file.name: (file.stat().st_size, partial(file.open, "rb"))
            for file in path.glob("*.txt")
        }
        return _TuFiles(path, files).graphs(kind, node_attributes)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {
                PurePosixPath(info.filename).name: (info.file_size, partial(archive.open, info))
                for info in archive.infolist()
            }
            return _TuFiles(path, members).graphs(kind, node_attributes)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} is a broken archive, or none ({error}). {FORMATS}.") from None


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
            raise UserError(
                f"{source} should hold one edge list NAME{_EDGES}; found {found}. {FORMATS}."
            )
        self._source, self._members, self._name = source, members, names[0]
        self._opened: set[str] = set()
        self._decimal_commas = False

    def graphs(self, kind: TaskKind | None, node_attributes: bool) -> Graphs:
        indicator = self._table("graph_indicator", columns=1)[0]
        sizes, nodes = self._sizes(indicator), len(indicator)
        edges = self._edges(indicator.to_numpy(), sizes)
        if kind:
            labels, sizes = self._targets(sizes, kind)
        else:
            labels = Labels.none(int(np.count_nonzero(sizes)))
        values = self._optional("node_attributes", nodes) if node_attributes else None
        node_features = Features.of(nodes, self._optional("node_labels", nodes), values)
        parts = [
            self._optional(f"edge_{part}", edges.shape[1]) for part in ("labels", "attributes")
        ]
        edge_features = Features.of(edges.shape[1], *parts)
        linked = edge_features if any(edge_features.columns) else None
        graphs = Graphs.from_edges(
            self._name, sizes[sizes > 0], edges, labels, node_features, linked
        )
        empty, kept = (np.flatnonzero(sizes == 0) + 1).tolist(), np.flatnonzero(sizes)
        note = f"left out: {counted(len(empty), 'graph')} with no nodes (number {some(empty)})"
        unread = sorted(
            n
            for n in self._members.keys() - self._opened
            if n.startswith(f"{self._name}_") and "readme" not in n.lower()
        )
        off = {self._file("node_attributes"): " (dataset.node_attributes=true would read it)"}
        return graphs.noting(*([note] if empty else [])).with_source(
            ignored=tuple(f"the file {name}{off.get(name, '')}" for name in unread),
            skipped_lines=tuple(empty),
            own_columns=pd.DataFrame({"graph": kept + 1}, kept),
        )

    def _targets(self, sizes: Indices, kind: TaskKind) -> tuple[Labels, Indices]:
        """Classes are in the graphs' labels, and measurements in their attributes.

        Also the sizes again, since only the targets show the last graphs if they have no nodes.
        """
        measured = self._file("graph_attributes") in self._members and (
            kind == "regression" or self._file("graph_labels") not in self._members
        )
        rows = self._rows("graph_attributes" if measured else "graph_labels", len(sizes), kind)
        sizes = np.pad(sizes, (0, len(rows) - len(sizes)))
        columns = rows[sizes > 0].T.astype(float)
        names = ["label"] if len(columns) == 1 else [f"label{n}" for n in range(len(columns))]
        if kind == "auto":
            kind = "regression" if measured else "classification"
        return make_labels(dict(zip(names, map(Target, columns), strict=True)), kind), sizes

    def _sizes(self, indicator: pd.Series) -> Indices:
        steps = np.diff(indicator, prepend=0)
        in_order = (indicator > 0) & (indicator <= MAX_NODES) & (steps >= 0)
        self._require("graph_indicator", in_order, "graphs must be numbered 1, 2, 3... in order")
        return np.bincount(indicator)[1:]

    def _optional(self, part: str, expected: int) -> np.ndarray | None:
        return self._rows(part, expected) if self._file(part) in self._members else None

    def _rows(self, part: str, expected: int, kind: TaskKind = "auto") -> np.ndarray:
        owner, _, content = part.partition("_")
        whole = content == "labels" and kind != "regression"
        rows = self._table(part, whole=whole).to_numpy()
        if len(rows) < expected or (len(rows) > expected and owner != "graph"):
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
        size, opened = self._members[self._file(part)]
        self._opened.add(self._file(part))
        with opened() as file:
            lines, _ = count_lines_in(file, f"{self._source}: {self._file(part)}", size)
        if lines > MAX_NODES and part == "graph_indicator":
            raise self._error(part, f"{lines:,} nodes is past the limit of {MAX_NODES:,}")
        with opened() as file:
            content = file.read()
        first = (re.search(rb"[\w.+-][^\r\n]*", content) or [b""])[0].rstrip(b",; \t")
        delimiter = next((each for each in ";\t," if each.encode() in first), " ")
        if part == "A":  # Where semicolons part the numbers, a comma may be the decimal mark.
            self._decimal_commas = delimiter == ";"
        commas = not whole and b"." not in content and (delimiter in ";\t" or self._decimal_commas)
        if commas and delimiter == ",":
            delimiter = ";"
        if delimiter == "\t" and re.search(rb",\s*\t", first):
            delimiter, commas = ",", False
        count = len(first.split(None if delimiter == " " else delimiter.encode()))
        delimiter = delimiter if count > 1 or commas else ";" if b";" in content else ","
        if (columns := columns or max(1, count)) > MAX_WIDTH:
            raise self._error(part, f"{columns:,} columns is past the limit of {MAX_WIDTH:,}")
        try:
            # The spare column shows where a line has a value too many.
            table = pd.read_csv(
                BytesIO(content.replace(b",", b".") if commas else content),
                sep=r"\s+" if delimiter == " " else delimiter,
                names=range(columns + 1),
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except UnicodeDecodeError:
            raise self._error(part, "the file is not UTF-8 text") from None
        except pd.errors.ParserError:
            mark = None if delimiter == " " else delimiter.encode()
            rows = enumerate(content.splitlines(), start=1)
            line = next((n for n, row in rows if len(row.split(mark)) > columns), None)
            raise self._error(part, "every line must have as many numbers", line) from None
        wanted = f"{_COUNTS.get(columns, columns)} {'whole' if whole else 'finite'} number"
        wanted += "s, parted alike on each line" if columns > 1 else ""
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
