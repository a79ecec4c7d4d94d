"""The graphs of PyG or networkx that a user hands over, with their named fields."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from lrgnn.applied.readers.columns import Column, kinds_of, read_features
from lrgnn.applied.readers.edge_lists import read_graph_tables
from lrgnn.applied.readers.graphml import from_networkx
from lrgnn.applied.readers.molecules import is_numbered_by_pyg, with_parents
from lrgnn.applied.readers.tables import Table
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import ColumnKinds, Graphs, Layout
from lrgnn.data.readers.pyg import from_pyg
from lrgnn.data.readers.pyg_fields import READ, array, each_graph, has


def read_objects(config: DatasetConfig, source: Any) -> Graphs:
    """networkx's graphs, or PyG's."""
    items = list(each_graph(source))
    if any(isinstance(item, nx.Graph) for item in items):
        return read_graph_tables(from_networkx(items, config.ignore), config)
    return read_pyg(config.name or config.source, items, config)


def read_pyg(name: str, items: Sequence[Any], config: DatasetConfig) -> Graphs:
    """Also the fields that describe a whole graph, and the names of those that nothing reads."""
    if config.column or config.names_a_split:
        raise UserError("dataset.column= and split= are for a table. A Data has its masks.")
    keys = {key for item in items for key in (item.keys() if hasattr(item, "keys") else ())}
    if unwanted := keys.intersection(config.ignore):
        items = [_without(item, unwanted) for item in items]
    graphs = from_pyg(name, items, config)
    if config.inputs == "smiles" and is_numbered_by_pyg(graphs.node_features.labels):
        raise UserError("dataset.inputs=smiles needs OGB's numbers for atoms, and these are PyG's.")
    unread = sorted(keys - {*READ, *config.features, config.group, "batch", "ptr"} | unwanted)
    seen = " (but the transforms see it)" if config.transforms else ""
    ignored = *graphs.source.ignored, *(f"the field {key}{seen}" for key in unread)
    graphs = graphs.with_source(ignored=ignored, ignorable=tuple(unread))
    graphs = with_parents(graphs, [getattr(item, "smiles", None) for item in items], config)
    if isinstance(config.group, str):
        table = example_table(items, [config.group], "dataset.group")
        named = Column(table, table.all_rows(), 1).group_keys()
        sizes = graphs.sizes if graphs.example == "node" else 1
        graphs = replace(graphs, keys=graphs.keys | {"named": named.repeat(sizes)})
    if not config.features:
        return graphs
    if graphs.example == "node":
        raise UserError("dataset.features describes whole graphs, and the examples here are nodes.")
    table = example_table(items, config.features)
    rows = table.all_rows()
    kinds = kinds_of([Column(table, rows, p) for p in range(1, len(table.header))], config)
    features = read_features(table, rows, kinds, training=True)
    return replace(graphs, example_features=features, layout=Layout(examples=kinds))


def _without(item: Any, names: set[str]) -> Any:
    kept = copy.copy(item)
    kept.num_nodes = item.num_nodes
    for name in names:
        kept[name] = None
    return kept


def example_features(items: Sequence[Any], kinds: ColumnKinds) -> Features:
    table = example_table(items, list(kinds))
    return read_features(table, table.all_rows(), kinds, training=False)


def example_table(
    items: Sequence[Any], names: Sequence[str], option: str = "dataset.features"
) -> Table:
    """These fields, of one value for each graph."""
    columns: dict[str, list[Any]] = {"graph": list(range(len(items)))}
    for name in names:
        values = [np.ravel(array(getattr(item, name, None), name)) for item in items]
        for number, value in enumerate(values):
            if not has(items[number], name) or len(value) != 1:
                raise UserError(f"Graph {number} needs one value in {name}, for {option}.")
        columns[name] = [value[0] for value in values]
    return replace(Table.open(pd.DataFrame(columns), "graph"), origin="the graphs", unit="graph")
