"""From a dataset's settings to its graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted
from lrgnn.core.specs import TARGET, blamed_on, instantiate
from lrgnn.data.diameters import label_by_diameter
from lrgnn.data.edges import with_direction
from lrgnn.data.features.encoding import Features
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.graphs import Graphs, Labels, Layout
from lrgnn.data.readers.edge_lists import read_graph_tables
from lrgnn.data.readers.graphml import from_networkx
from lrgnn.data.readers.molecules import is_numbered_by_pyg
from lrgnn.data.readers.pyg import read_pyg
from lrgnn.data.readers.pyg_fields import each_graph
from lrgnn.data.readers.tables import plain
from lrgnn.data.targets import with_metric, with_positive
from lrgnn.data.transforms import with_transforms

_FEWEST_IDS = 40


def load_dataset(config: DatasetConfig, graphs: Graphs | None = None) -> Graphs:
    """`graphs` are the caller's own, in the place of the configured source."""
    if graphs is None and config.is_outside:
        with blamed_on(f"dataset.{TARGET}={config.spec[TARGET]}"):
            items = list(each_graph(instantiate(config.spec)))
        graphs = read_objects(items, config)
    elif graphs is None:
        graphs = instantiate(config.spec, config)
    if config.by_diameter:
        graphs = label_by_diameter(graphs, config.by_diameter)
    _check_named_columns(graphs, config)
    if (
        config.inputs == "smiles"
        and graphs.originals
        and is_numbered_by_pyg(graphs.node_features.labels)
    ):
        raise UserError("dataset.inputs=smiles needs OGB's numbers for atoms, and these are PyG's.")
    graphs = with_direction(graphs) if config.directed else graphs
    graphs, first = with_transforms(graphs, config.transforms), config.reading == 1
    guess = not first and graphs.own_columns is not None  # A benchmark's classes are in order.
    task, targets = with_positive(Labels(graphs.task, graphs.targets), config.positive, guess)
    return replace(
        graphs,
        task=with_metric(task, config.metric, config.inputs == "smiles"),
        targets=targets,
        node_features=graphs.node_features.narrowed(first),
        entry_features=graphs.entry_features and graphs.entry_features.narrowed(first),
        entry_weights=None if first else graphs.entry_weights,
        featurizers=[ExampleColumns()] if graphs.example_features else [],
        reading=config.reading,
        notes=(*graphs.notes, *_notes_on_values(graphs)),
    )


def read_objects(items: Sequence[Any], config: DatasetConfig) -> Graphs:
    """networkx's graphs, or PyG's."""
    if any(isinstance(item, nx.Graph) for item in items):
        return read_graph_tables(from_networkx(items), config)
    return read_pyg(config.name or config.source, items, config)


def _check_named_columns(graphs: Graphs, config: DatasetConfig) -> None:
    layout = graphs.layout or Layout()
    read = {plain(name) for name in (*layout.nodes, *layout.edges, *layout.examples)}
    left = {plain(each.partition("' ")[2]) for each in graphs.ignored}
    for option, known in ("categorical", read), ("ignore", left):
        if unknown := [name for name in getattr(config, option) if plain(name) not in known]:
            raise UserError(
                f"dataset.{option} names {unknown[0]}, which is no feature of {graphs.name}."
            )


def _features_by_owner(graphs: Graphs) -> dict[str, Features]:
    parts = {"nodes": graphs.node_features, "examples": graphs.example_features}
    parts["edges"] = graphs.entry_features and graphs.entry_features[graphs.rows < graphs.columns]
    return {owner: features for owner, features in parts.items() if features}


def _notes_on_values(graphs: Graphs) -> Iterator[str]:
    for owner, features in _features_by_owner(graphs).items():
        if count := int(np.isnan(features.values).sum()):
            missing = counted(count, "missing value")
            yield f"the {owner}' numbers have {missing}, filled with the training mean"
        kinds = getattr(graphs.layout or Layout(), owner)
        names = [name for name, kind in kinds.items() if kind == "number"]
        # Files are often saved class after class, so a running number gives the class away.
        for place, column in enumerate(features.values.T):
            sample = column[:: 1 + len(column) // 10_000]
            is_whole = len(sample) >= _FEWEST_IDS and (sample % 1 == 0).all()
            if is_whole and len(np.unique(sample)) > 0.95 * len(sample):
                name = names[place] if len(names) == features.columns[1] else f"attribute {place}"
                how = " with dataset.ignore" * (bool(names) and owner != "examples")
                yield (
                    f"the {owner}' {name} is a different whole number in nearly every row. "
                    f"If it is an id it can give the label away, so leave it out{how}"
                )
