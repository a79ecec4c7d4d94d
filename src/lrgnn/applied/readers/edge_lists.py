"""Graphs as tables of edges and of nodes, in which each row names its graph."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lrgnn.applied.readers.cells import code
from lrgnn.applied.readers.columns import (
    Column,
    columns_named,
    read_features,
    unreadable_rows,
)
from lrgnn.applied.readers.labelled_rows import Examples, find_roles, read_labelled
from lrgnn.applied.readers.layouts import NODE, WEIGHT, Part, find_features
from lrgnn.applied.readers.molecules import with_parents
from lrgnn.applied.readers.tables import ENDINGS, Row, Table, ending
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted, some
from lrgnn.core.rules import READING
from lrgnn.data.graphs import ColumnKinds, Graphs, Indices, Labels, Layout
from lrgnn.data.names import plain
from lrgnn.data.readers.streams import FORMATS, refuse_large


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
        raise UserError(f"{folder} is not a folder with edges.csv. {FORMATS}.")
    paths = find_table(folder, "graphs"), find_table(folder, "nodes")
    for path in filter(None, (edges, *paths)):
        refuse_large(path)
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
    if tables.graphs.has("smiles"):
        cells = cast(pd.DataFrame, graphs.source.own_columns)
        graphs = with_parents(graphs, list(cells.iloc[:, tables.graphs.column("smiles")]), config)
    return replace(graphs, name=config.name or tables.name)


def examples_to_predict(tables: GraphTables, layout: Layout) -> Examples:
    return _Elements(tables, layout).examples()


class _Elements:
    """All the nodes and edges, graph by graph. Training finds the layout; predicting is told it."""

    def __init__(self, tables: GraphTables, how: DatasetConfig | Layout) -> None:
        self._tables, self._problems = tables, dict[str, str]()  # graph -> why it has no prediction
        self._notes: list[str] = []
        self._ignored = [*tables.ignored, *tables.edges.ignored]
        self._ignorable: list[str] = []
        self._ignored += tables.nodes.ignored if tables.nodes else ()
        nodes, edges = self._numbered(how.reading if isinstance(how, DatasetConfig) else READING)
        if training := isinstance(how, DatasetConfig):
            self._layout = self._find_layout(cast(DatasetConfig, how), nodes, edges)
        else:
            self._layout = layout = cast(Layout, how)
            if layout.nodes.keys() - {NODE} and not tables.nodes:
                raise UserError(f"The model needs nodes.csv, with {some(list(layout.nodes), 20)}.")
            if not edges.rows:
                self._layout = layout = replace(layout, edges={}, weight=None)
            weights: ColumnKinds = {layout.weight: "number"} if layout.weight else {}
            edges = self._without_bad_cells(edges, layout.edges | weights)
            nodes = self._without_bad_cells(nodes, layout.nodes)
        self._node_features = read_features(nodes.table, nodes.rows, self._layout.nodes, training)
        self._edge_features = read_features(edges.table, edges.rows, self._layout.edges, training)
        self._weights = None
        if weight := self._layout.weight:
            self._weights = next(columns_named(edges.table, edges.rows, [weight])).numbers("")

    def _numbered(self, reading: int) -> tuple[Part, Part]:
        """Give each node and each graph its number."""
        _, edges, nodes, *_ = self._tables
        edge_rows, ends = edges.all_rows(0), [edges.column("source"), edges.column("target")]
        node_rows, own = (nodes.all_rows(0), nodes.column(NODE)) if nodes else ([], 1)
        numbers: dict[tuple[str, str], int] = {}
        for row in node_rows:
            assert nodes is not None
            if (key := _key(nodes, row, own)) in numbers:
                raise nodes.error(row.line, f"graph {key[0]} has the node {key[1]} twice")
            numbers[key] = len(numbers)
        linked, links = [], []
        for row in edge_rows:
            # A row with no target lists a node that has no edges.
            pair = [_key(edges, row, end) for end in ends[: 1 + bool(row.cells[ends[1]].strip())]]
            for graph, node in pair:
                if (graph, node) not in numbers and nodes:
                    raise edges.error(
                        row.line, f"{nodes.origin} has no node {node} in graph {graph}"
                    )
                numbers.setdefault((graph, node), len(numbers))
            if len(pair) == 2:
                linked.append(row)
                links.append([numbers[key] for key in pair])
        self._links = np.array(links, np.int64).reshape(-1, 2).T
        self._owners, names = pd.factorize(np.array([graph for graph, _ in numbers], object))
        self._names = np.array([node for _, node in numbers], object)
        self._graphs = {name: number for number, name in enumerate(names)}
        if nodes is None:
            nodes = replace(edges, header=["graph", NODE], key=0)
            node_rows = [Row(0, list(key)) for key in numbers]
        nodes, edges = (replace(table, reading=reading) for table in (nodes, edges))
        of_edges = Part("edges", edges, linked, ends, self._owners[self._links[0]])
        return Part("nodes", nodes, node_rows, [own], self._owners), of_edges

    def _without_bad_cells(self, part: Part, kinds: ColumnKinds) -> Part:
        """A bad cell costs its own graph's prediction. Columns that the model lacks are named."""
        table, rows = part.table, list(part.rows)
        used = {table.key, *part.ids, *(each.place for each in columns_named(table, [], kinds))}
        unused = [name for place, name in enumerate(table.header) if name and place not in used]
        self._ignored += [f"the {part.name}' {name}" for name in unused]
        for place, problem in unreadable_rows(table, rows, kinds).items():
            self._problems[_id(table, rows[place].cells[table.key])] = problem
            rows[place] = rows[place]._replace(cells=[""] * len(table.header))
        return replace(part, rows=rows)

    def _find_layout(self, config: DatasetConfig, nodes: Part, edges: Part) -> Layout:
        table = cast(Table, self._tables.graphs)
        roles, rows = find_roles(table, config), table.all_rows()
        places = {_id(table, row.cells[table.key]): place for place, row in enumerate(rows)}
        listed, of_graphs = [places.get(name, -1) for name in self._graphs], {}
        for place in *roles.targets, *roles.group, *roles.split:
            column = Column(table, rows, place)
            of_graphs[column.name] = np.append(column.categories(), code(""))[listed]
        of_edges, left, on_edges = find_features(edges, config, of_graphs)
        of_nodes, more, on_nodes = find_features(nodes, config, of_graphs)
        self._notes = on_edges + on_nodes
        self._ignored += left + more
        self._ignorable += [*edges.table.header, *nodes.table.header]
        weights = [n for n, kind in of_edges.items() if (plain(n), kind) == (WEIGHT, "number")]
        of_edges = {name: kind for name, kind in of_edges.items() if name not in weights[:1]}
        return Layout(of_nodes, of_edges, next(iter(weights), None))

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

        notes = *self._tables.notes, *([note] if unlisted else [])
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
        graphs = replace(
            graphs.noting(*self._notes).with_source(
                ignored=tuple(self._ignored), ignorable=tuple(self._ignorable)
            ),
            layout=self._layout,
        )
        return graphs.with_source(node_names=names, has_directions=bool(self._tables.is_directed))


def _key(table: Table, row: Row, place: int) -> tuple[str, str]:
    for column in table.key, place:
        if not row.cells[column].strip():
            raise table.error(row.line, f"{table.header[column]} is empty")
    return _id(table, row.cells[table.key]), _id(table, row.cells[place])


def _id(table: Table, cell: str) -> str:
    """pandas writes whole numbers as 1.0 once a cell is empty. networkx's ids are exact."""
    return cell.strip() if table.placer else re.sub(r"^(-?\d+)[.,]0$", r"\1", cell.strip())
