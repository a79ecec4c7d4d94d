"""networkx graphs and GraphML files, as the tables of an edge list."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.core.words import counted
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.edge_lists import GraphTables, read_graph_tables
from lrgnn.data.readers.graphml_files import read_graphml
from lrgnn.data.readers.grids import as_text
from lrgnn.data.readers.tables import Table, ending, plain

_NOT_ATTRIBUTES = "name", "node_default", "edge_default"


def load_graphml(config: DatasetConfig) -> Graphs:
    return read_graph_tables(open_graphml(Path(str(config.path)).expanduser()), config)


def graphml_files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [
        f for f in files if ending(f) == ".graphml" and f.is_file() and not f.name.startswith(".")
    ]


def open_graphml(path: Path) -> GraphTables:
    """A graph's id is its file's name."""
    if not (files := graphml_files(path)):
        raise UserError(f"There are no .graphml files in {path}.")
    others = set(path.iterdir()) - set(files) if path.is_dir() else set()
    ignored = tuple(f"the file {f.name}" for f in sorted(others) if not f.name.startswith("."))
    names = [file.name[: file.name.lower().rindex(".graphml")] for file in files]
    graphs, groups = zip(*map(read_graphml, files), strict=True)
    note = (
        f"{counted(sum(groups), 'nested group')} opened: the nodes inside count, "
        "and a group's own node only if it has edges"
    )
    tables = _tables(zip(names, graphs, strict=True), str(path))
    return tables._replace(name=path.resolve().name, ignored=ignored, notes=(note,) * any(groups))


def from_networkx(graphs: Sequence[Any]) -> GraphTables:
    """A graph's id is its name if all have different ones, and otherwise its number."""
    for number, graph in enumerate(graphs):
        if not isinstance(graph, nx.Graph):
            raise UserError(
                f"Graph {number} is a {type(graph).__name__}, and others are networkx's."
            )
    names = [str(graph.name).strip() for graph in graphs]
    if not all(names) or len(set(names)) < len(names):
        names = list(map(str, range(len(graphs))))
    return _tables(zip(names, graphs, strict=True), "the networkx graphs")


def _tables(graphs: Iterable[tuple[str, nx.Graph]], origin: str) -> GraphTables:
    records: dict[str, list[tuple[list[str], dict[str, str]]]] = {
        "graph": [],
        "node": [],
        "edge": [],
    }
    is_directed = False
    for name, graph in graphs:
        is_directed |= graph.is_directed()
        own = {key: value for key, value in graph.graph.items() if key not in _NOT_ATTRIBUTES}
        records["graph"].append(([name], dict(_cells(own))))
        ids = {node: str(node).strip() for node in graph}
        if not all(ids.values()) or len(set(ids.values())) < len(ids):  # 1 and "1" are two nodes.
            ids = {node: repr(node) for node in graph}
        for part, members in ("node", graph.nodes(data=True)), ("edge", graph.edges(data=True)):
            defaults = graph.graph.get(f"{part}_default", {})
            for *ends, attributes in members:
                records[part].append(
                    ([name, *(ids[end] for end in ends)], dict(_cells(defaults | attributes)))
                )
    return GraphTables(
        _table(origin, ["graph"], records["graph"]),
        _table(origin, ["graph", "source", "target"], records["edge"]),
        _table(origin, ["graph", "node"], records["node"]),
        "graphs",
        is_directed=is_directed,
    )


def _cells(attributes: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    """A vector fills a column for each of its entries."""
    for name, value in attributes.items():
        if np.ndim(value := value.tolist() if hasattr(value, "tolist") else value):
            yield from ((f"{name}{n}", as_text(each)) for n, each in enumerate(np.ravel(value)))
        else:
            yield str(name), as_text(value)


def _table(origin: str, ids: list[str], records: list[tuple[list[str], dict[str, str]]]) -> Table:
    names = list(Counter(name for _, cells in records for name in cells))
    header = [*ids, *(f"{name} attribute" if plain(name) in ids else name for name in names)]

    def body() -> Iterator[tuple[int, list[str]]]:
        for number, (own, cells) in enumerate(records):
            yield number, [*own, *(cells.get(name, "") for name in names)]

    def place(number: int) -> str:
        return ", ".join(f"{kind} {own}" for kind, own in zip(ids, records[number][0], strict=True))

    return Table(origin, header, 0, body, every_row=True, placer=place)
