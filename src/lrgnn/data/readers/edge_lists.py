"""Graphs as tables of edges and of nodes, in which each row names its graph."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted, some
from lrgnn.data.graphs import ColumnKinds, Graphs, Indices, Labels, Layout
from lrgnn.data.readers.columns import Column, kinds_of, read_features, unreadable_rows
from lrgnn.data.readers.labelled_rows import Examples, read_labelled
from lrgnn.data.readers.tables import ENDINGS, Row, Table, ending, plain

_WEIGHT = "weight"


class GraphTables(NamedTuple):
    graphs: Table | None  # Predicting can do without it.
    edges: Table
    nodes: Table | None
    name: str
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_directed: bool | None = None  # None if the source does not say, as a CSV file does not


def load_edge_lists(config: DatasetConfig) -> Graphs:
    return read_graph_tables(open_edge_lists(Path(str(config.path)).expanduser()), config)


def find_table(folder: Path, stem: str) -> Path | None:
    found = [
        p for p in folder.iterdir() if p.name.lower().split(".")[0] == stem and ending(p) in ENDINGS
    ]
    if len(found) > 1:
        raise UserError(f"{folder} has {some(sorted(path.name for path in found))}. Keep one.")
    return found[0] if found else None


def open_edge_lists(folder: Path) -> GraphTables:
    if not folder.is_dir() or not (edges := find_table(folder, "edges")):
        raise UserError(f"{folder} must be a folder with edges.csv, graphs.csv and any nodes.csv.")
    paths = find_table(folder, "graphs"), find_table(folder, "nodes")
    graphs, nodes = (Table.open(path, "graph") if path else None for path in paths)
    others = [
        p.name
        for p in sorted(folder.iterdir())
        if p not in (edges, *paths) and ending(p) in ENDINGS
    ]
    ignored = tuple(f"the file {name}" for name in others if not name.startswith("."))
    return GraphTables(graphs, Table.open(edges, "graph"), nodes, folder.resolve().name, ignored)


def read_graph_tables(tables: GraphTables, config: DatasetConfig) -> Graphs:
    if tables.graphs is None:
        raise UserError(f"{config.path} has no graphs.csv, with the columns graph and the targets.")
    graphs = read_labelled(_Elements(tables, config).examples(), config)
    return replace(graphs, name=config.name or tables.name)


def examples_to_predict(tables: GraphTables, layout: Layout) -> Examples:
    return _Elements(tables, layout).examples()


class _Elements:
    """All the nodes and edges, graph by graph. Training finds the layout; predicting is told it."""

    def __init__(self, tables: GraphTables, how: DatasetConfig | Layout) -> None:
        self._tables, (_, edges, nodes, *_) = tables, tables
        edge_rows, node_rows = edges.all_rows(0), nodes.all_rows(0) if nodes else []
        ends = [edges.column("source"), edges.column("target")]
        ids = [nodes.column("node")] if nodes else []
        # A row with no target lists a node that has no edges.
        pairs = [
            [
                _key(edges, row, place)
                for place in ends
                if place == ends[0] or row.cells[place].strip()
            ]
            for row in edge_rows
        ]
        numbers: dict[tuple[str, str], int] = {}
        for row in node_rows:
            assert nodes is not None
            if (key := _key(nodes, row, ids[0])) in numbers:
                raise nodes.error(row.line, f"graph {key[0]} has the node {key[1]} twice")
            numbers[key] = len(numbers)
        for row, pair in zip(edge_rows, pairs, strict=True):
            for key in pair:
                if key not in numbers and nodes:
                    raise edges.error(
                        row.line, f"{nodes.origin} has no node {key[1]} in graph {key[0]}"
                    )
                numbers.setdefault(key, len(numbers))
        edge_rows = [row for row, pair in zip(edge_rows, pairs, strict=True) if len(pair) == 2]
        self._links = (
            np.array([[numbers[key] for key in pair] for pair in pairs if len(pair) == 2], np.int64)
            .reshape(-1, 2)
            .T
        )
        self._owners, names = pd.factorize(np.array([graph for graph, _ in numbers], object))
        self._names = np.array([node for _, node in numbers], object)
        self._graphs = {name: number for number, name in enumerate(names)}

        self._ignored = [*tables.ignored, *edges.ignored, *(nodes.ignored if nodes else ())]
        training = isinstance(how, DatasetConfig)
        if isinstance(how, DatasetConfig):
            how = self._find_layout(how, edge_rows, ends, node_rows, ids)
        if how.nodes and not nodes:
            raise UserError(
                f"The model needs nodes.csv, with the columns {some(list(how.nodes), 20)}."
            )
        self._layout = how if edge_rows or training else replace(how, edges={}, weight=None)
        self._problems: dict[str, str] = {}  # graph -> why it cannot be predicted
        if not training:
            weights: ColumnKinds = {self._layout.weight: "number"} if self._layout.weight else {}
            edge_rows = self._without_bad_cells(
                edges, edge_rows, ends, self._layout.edges | weights, "edges"
            )
            if nodes:
                node_rows = self._without_bad_cells(nodes, node_rows, ids, how.nodes, "nodes")
        self._node_features = read_features(
            nodes or edges, node_rows or [Row(0, [])] * len(numbers), how.nodes, training
        )
        self._edge_features = read_features(edges, edge_rows, self._layout.edges, training)
        self._weights = None
        if weight := self._layout.weight:
            self._weights = Column(edges, edge_rows, edges.column(weight)).numbers("")
            self._weights[np.isnan(self._weights)] = 1  # as networkx reads a missing one

    def _without_bad_cells(
        self, table: Table, rows: list[Row], ids: list[int], kinds: ColumnKinds, owner: str
    ) -> list[Row]:
        """A bad cell costs its own graph's prediction. Columns that the model lacks are named."""
        bad, used = (
            unreadable_rows(table, rows, kinds),
            {table.key, *ids, *map(table.column, kinds)},
        )
        self._ignored += [
            f"the {owner}' {n}" for p, n in enumerate(table.header) if n and p not in used
        ]
        for place, problem in bad.items():
            self._problems[_id(table, rows[place].cells[table.key])] = problem
        return [
            r._replace(cells=[""] * len(r.cells)) if n in bad else r for n, r in enumerate(rows)
        ]

    def _find_layout(
        self,
        config: DatasetConfig,
        edge_rows: list[Row],
        ends: list[int],
        node_rows: list[Row],
        ids: list[int],
    ) -> Layout:
        unwanted = set(map(plain, config.ignore))

        def kinds(
            table: Table | None, rows: list[Row], taken: list[int], owner: str
        ) -> ColumnKinds:
            if table is None:
                return {}
            others = [
                Column(table, rows, p)
                for p in range(len(table.header))
                if p not in (table.key, *taken)
            ]
            kept = [c for c in others if c.name and any(c.cells) and plain(c.name) not in unwanted]
            places = {column.place for column in kept}
            left = [c for c in others if c.place not in places and (c.name or any(c.cells))]
            self._ignored += [f"the {owner}' {c.name or f'column {c.place + 1}'}" for c in left]
            return kinds_of(kept, config.categorical)

        edges = kinds(self._tables.edges, edge_rows, ends, "edges")
        weight = next(
            (n for n, kind in edges.items() if (plain(n), kind) == (_WEIGHT, "number")), None
        )
        edges.pop(weight or "", None)
        return Layout(kinds(self._tables.nodes, node_rows, ids, "nodes"), edges, weight)

    def examples(self) -> Examples:
        table = self._tables.graphs or Table.open(
            pd.DataFrame({"graph": list(self._graphs)}), "graph"
        )
        listed = set[str]()
        for row in table.rows():
            if (name := _id(table, row.cells[table.key])) in listed:
                raise table.error(row.line, f"the graph {name} is listed twice")
            listed.add(name)
        unlisted = [name for name in self._graphs if name not in listed]
        count = counted(len(unlisted), "graph")
        note = f"left out: {count} that the table of graphs lacks ({some(unlisted)})"

        def parse(cell: str) -> int | str:
            name = _id(table, cell)
            return self._problems.get(name) or self._graphs.get(name, "it has no nodes")

        notes = *self._tables.notes, *[note] * bool(unlisted)
        return Examples(table, parse, self._join, "no nodes", notes)

    def _join(self, name: str, chosen: Sequence[int], labels: Labels) -> Graphs:
        rank = np.full(len(self._graphs), -1)
        rank[list(chosen)] = np.arange(len(chosen))
        owners = rank[self._owners]
        held = np.flatnonzero(owners >= 0)
        nodes: Indices = held[owners[held].argsort(kind="stable")]
        place = np.full(len(owners), -1)
        place[nodes] = np.arange(len(nodes))
        edges = np.flatnonzero(place[self._links[0]] >= 0)
        is_directed, (sources, targets) = self._tables.is_directed, self._links
        if is_directed is None:  # A list that has no edge both ways means them all so.
            forward, backward = sources * len(owners) + targets, targets * len(owners) + sources
            is_directed = bool(np.isin(forward[sources != targets], backward).any())
        graphs = Graphs.from_edges(
            name,
            np.bincount(owners[held]),
            place[self._links[:, edges]],
            labels,
            self._node_features[nodes],
            self._edge_features[edges] if self._layout.edges else None,
            None if self._weights is None else self._weights[edges],
            undirected=not is_directed,
        )
        if self._tables.is_directed is False:
            graphs = replace(graphs, entry_listed=None)
        names = self._names[nodes].tolist()
        return replace(graphs, layout=self._layout, ignored=tuple(self._ignored), node_names=names)


def _key(table: Table, row: Row, place: int) -> tuple[str, str]:
    for column in table.key, place:
        if not row.cells[column].strip():
            raise table.error(row.line, f"{table.header[column]} is empty")
    return _id(table, row.cells[table.key]), _id(table, row.cells[place])


def _id(table: Table, cell: str) -> str:
    """pandas writes whole numbers as 1.0 once a cell is empty. networkx's ids are exact."""
    return cell.strip() if table.placer else re.sub(r"^(-?\d+)[.,]0$", r"\1", cell.strip())
