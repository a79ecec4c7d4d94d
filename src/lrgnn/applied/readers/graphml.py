"""networkx graphs and GraphML files, as the tables of an edge list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import networkx as nx
from matplotlib.cbook import flatten

from lrgnn.applied.readers.edge_lists import GraphTables, find_table, read_graph_tables
from lrgnn.applied.readers.grids import as_text
from lrgnn.applied.readers.tables import Table, ending
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted, first_line
from lrgnn.data.graphs import Graphs
from lrgnn.data.names import plain
from lrgnn.data.readers.streams import FORMATS, open_binary, refuse_large

_Records = list[tuple[list[str], dict[str, str]]]  # ids and cells
_NOT_ATTRIBUTES = "name", "node_default", "edge_default"
_NS = "{http://graphml.graphdrawing.org/xmlns}"
_TYPES = {"int": int, "long": int, "integer": int, "float": float, "double": float}


def load_graphml(config: DatasetConfig) -> Graphs:
    tables = open_graphml(Path(str(config.path)).expanduser(), with_table=True)
    return read_graph_tables(tables, config)


def graphml_files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [
        f for f in files if ending(f) == ".graphml" and f.is_file() and not f.name.startswith(".")
    ]


def open_graphml(path: Path, with_table: bool) -> GraphTables:
    """A graph's id is its file's name, which graphs.csv may give with its ending or without.

    Some programs keep no attributes of a whole graph. `with_table` takes those from graphs.csv.
    """
    if not (files := graphml_files(path)):
        raise UserError(f"There are no .graphml files in {path}. {FORMATS}.")
    others = set(path.iterdir()) - set(files) if path.is_dir() else set()
    names = [file.name[: file.name.lower().rindex(".graphml")] for file in files]
    graphs, groups = zip(*map(read_graphml, files), strict=True)
    note = (
        f"{counted(sum(groups), 'nested group')} opened: the nodes inside count, "
        "and a group's own node only if it has edges"
    )
    tables = _tables(names, graphs, str(path))
    is_bare = with_table and others and len(cast(Table, tables.graphs).header) == 1
    if is_bare and (table := find_table(path, "graphs")):
        listed = Table.open(table, "graph")
        if {row.cells[listed.key].strip() for row in listed.rows()} & {f.name for f in files}:
            tables = _tables([file.name for file in files], graphs, str(path))
        tables, others = tables._replace(graphs=listed), others - {table}
    ignored = tuple(f"the file {f.name}" for f in sorted(others) if not f.name.startswith("."))
    return tables._replace(
        name=path.resolve().name, ignored=ignored, notes=((note,) if any(groups) else ())
    )


def from_networkx(graphs: Sequence[Any], ignore: Sequence[str] = ()) -> GraphTables:
    """A graph's id is its name if all have different ones, and otherwise its number."""
    for number, graph in enumerate(graphs):
        if not isinstance(graph, nx.Graph):
            raise UserError(
                f"Graph {number} is a {type(graph).__name__}, and others are networkx's."
            )
    names = [str(graph.name).strip() for graph in graphs]
    if not all(names) or len(set(names)) < len(names):
        names = list(map(str, range(len(graphs))))
    return _tables(names, graphs, "the networkx graphs", ignore)


def _tables(
    names: Sequence[str], graphs: Sequence[nx.Graph], origin: str, ignore: Sequence[str] = ()
) -> GraphTables:
    records: dict[str, _Records] = {"graph": [], "node": [], "edge": []}
    is_directed, unwanted = any(graph.is_directed() for graph in graphs), set(map(plain, ignore))
    for name, graph in zip(names, graphs, strict=True):
        graph = graph.to_directed(as_view=True) if is_directed else graph
        own = {key: value for key, value in graph.graph.items() if key not in _NOT_ATTRIBUTES}
        records["graph"].append(([name], _cells(own, unwanted)))
        ids = {node: str(node).strip() for node in graph}
        if not all(ids.values()) or len(set(ids.values())) < len(ids):  # 1 and "1" are two nodes.
            ids = {node: repr(node) for node in graph}
        for part, members in ("node", graph.nodes(data=True)), ("edge", graph.edges(data=True)):
            defaults = graph.graph.get(f"{part}_default", {})
            for *ends, attributes in members:
                cells = _cells(defaults | attributes, unwanted)
                records[part].append(([name, *(ids[end] for end in ends)], cells))
    return GraphTables(
        _table(origin, ["graph"], records["graph"]),
        _table(origin, ["graph", "source", "target"], records["edge"]),
        _table(origin, ["graph", "node"], records["node"]),
        "graphs",
        is_directed=is_directed,
    )


def _cells(attributes: Mapping[Any, Any], unwanted: set[str]) -> dict[str, str]:
    """A vector fills a column for each of its entries. What is unwanted is not looked at."""
    cells = {}
    for name, value in attributes.items():
        if unwanted and plain(str(name)) in unwanted:
            value = "ignored"
        value = value.tolist() if hasattr(value, "tolist") else value
        if not isinstance(value, list | tuple | range):
            cells[str(name)] = as_text(value)
        else:
            cells |= {f"{name}{n}": as_text(each) for n, each in enumerate(flatten(value))}
    return cells


def _table(origin: str, ids: list[str], records: _Records) -> Table:
    names = list(Counter(name for _, cells in records for name in cells))
    header = [*ids, *(f"{name} attribute" if plain(name) in ids else name for name in names)]

    def body() -> Iterator[tuple[int, list[str]]]:
        for number, (own, cells) in enumerate(records):
            yield number, [*own, *(cells.get(name, "") for name in names)]

    def place(number: int) -> str:
        return ", ".join(f"{kind} {own}" for kind, own in zip(ids, records[number][0], strict=True))

    return Table(origin, header, 0, body, every_row=True, placer=place)


def read_graphml(file: Path) -> tuple[nx.Graph, int]:
    """The file's one graph, and how many nested groups were opened."""
    refuse_large(file)
    try:
        with open_binary(file) as content:
            root = ElementTree.parse(content).getroot()
        for element in root.iter():
            if not element.tag.startswith("{") or "graphdrawing.org" in element.tag:
                element.tag = _NS + element.tag.rpartition("}")[2]
            element.text = (element.text or "").strip() or None
        if len(graphs := root.findall(f"{_NS}graph")) != 1:
            raise UserError(f"{file} holds {len(graphs)} graphs, and must hold one.")
        groups = _flatten(graphs[0])
        _complete_keys(root, graphs[0])
        (graph,) = nx.GraphMLReader()(string=ElementTree.tostring(root))
    except (ElementTree.ParseError, nx.NetworkXError, ValueError, LookupError) as error:
        raise UserError(f"{file} is not valid GraphML ({first_line(error)}).") from None
    for *_, attributes in graph.edges(data=True):
        attributes.pop("id", None)  # networkx keeps the XML element's own
    return graph, groups


def _flatten(graph: Element) -> int:
    """Move every node and edge to the top. Returns the number of groups that held some."""
    nodes, edges, hyperedges = (
        list(graph.iter(_NS + tag)) for tag in ("node", "edge", "hyperedge")
    )
    groups = [node for node in nodes if node.find(f".//{_NS}graph") is not None]
    linked = {edge.get(end) for edge in edges for end in ("source", "target")}
    for element in *groups, *edges:
        inner = [c for c in element if next(c.iter(f"{_NS}graph"), None) is not None]
        element[:] = [child for child in element if child not in inner]
        element.attrib.pop("yfiles.foldertype", None)
    kept = [node for node in nodes if node not in groups or node.get("id") in linked]
    graph[:] = [*graph.findall(f"{_NS}data"), *kept, *edges, *hyperedges]
    # networkx refuses a mixture, so an undirected edge of a directed graph goes both ways.
    default = str(graph.get("edgedefault") == "directed").lower()
    undirected = [edge for edge in edges if edge.attrib.pop("directed", default) != "true"]
    if len(undirected) < len(edges):
        for edge in undirected:
            back = {"source": edge.attrib["target"], "target": edge.attrib["source"]}
            SubElement(graph, edge.tag, back).extend(edge)
    graph.set("edgedefault", "directed" if len(undirected) < len(edges) else "undirected")
    return len(groups)


def _complete_keys(root: Element, graph: Element) -> None:
    """Declare every key that is used, with a type that fits its values, and apply the defaults."""
    keys = {key.get("id", ""): key for key in root.findall(f"{_NS}key")}
    owners = [graph, *graph.findall(f"{_NS}node"), *graph.findall(f"{_NS}edge")]
    for key in root.findall(f"{_NS}key"):
        name, default, key[:] = key.get("id", ""), key.findtext(f"{_NS}default"), []
        for owner in owners if default else ():
            is_its_kind = key.get("for", "all") in ("all", owner.tag.removeprefix(_NS))
            if is_its_kind and all(data.get("key") != name for data in owner.findall(f"{_NS}data")):
                SubElement(owner, f"{_NS}data", key=name).text = default
    for data in (data for owner in owners for data in owner.findall(f"{_NS}data")):
        if (name := data.get("key", "")) not in keys:
            keys[name] = SubElement(root, f"{_NS}key", id=name)
        if data.text and not _fits(data.text, keys[name].get("attr.type")):
            keys[name].set("attr.type", "string")
    for key in root.findall(f"{_NS}key"):
        kind = keys[key.get("id", "")].get("attr.type", "")
        key.set("attr.type", kind if kind in (*_TYPES, "boolean") else "string")
        key.attrib.setdefault("attr.name", key.get("id", ""))


def _fits(text: str, kind: str | None) -> bool:
    if kind == "boolean":
        return text.lower() in ("true", "false", "0", "1")
    try:
        _TYPES.get(kind or "", str)(text)
    except ValueError:
        return False
    return True
