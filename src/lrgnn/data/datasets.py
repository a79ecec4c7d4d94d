"""From a dataset's settings to its graphs. A step that few datasets need is imported for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, blamed_on, instantiate
from lrgnn.data.edges import restricted, with_direction
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.graphs import Graphs, Labels, Layout, changed
from lrgnn.data.names import plain
from lrgnn.data.targets import with_metric, with_positive


def load_dataset(config: DatasetConfig, graphs: Graphs | None = None) -> Graphs:
    """`graphs` are the caller's own, in the place of the configured source."""
    if graphs is None and config.is_outside:
        from lrgnn.data.readers.pyg_fields import each_graph

        with blamed_on(f"dataset.{TARGET}={config.spec[TARGET]}"):
            items = list(each_graph(instantiate(config.spec)))
        graphs = instantiate(DatasetConfig.builtin("memory"), config, items)
    elif graphs is None and config.source == "memory":
        raise UserError("dataset=memory stands for the graphs that lrgnn.fit is given.")
    elif graphs is None:
        graphs = instantiate(config.spec, config)
    graphs = _with_repeats(replace(graphs, reading=config.reading))
    if config.by_diameter:
        from lrgnn.data.diameters import label_by_diameter

        graphs = label_by_diameter(graphs, config.by_diameter)
    _check_named_columns(graphs, config)
    if config.source in ("edges", "tu") and config.rules.checks and not graphs.edges:
        raise UserError(f"{graphs.name} has no edges at all. Is its file of edges empty?")
    if config.is_own and config.rules.no_guesses and not graphs.smiles:
        from lrgnn.data.identifiers import refuse_unnamed_ids

        refuse_unnamed_ids(graphs, config)
    is_directed = graphs.source.has_directions and graphs.source.one_way > 0
    if is_directed if config.directed is None else config.directed:
        graphs = with_direction(graphs)
    if config.transforms:
        from lrgnn.data.transforms import with_transforms

        graphs = with_transforms(graphs, config.transforms)
    graphs, rules = graphs.with_source(originals=()), config.rules
    is_benchmark = graphs.source.own_columns is None  # Its classes are in order.
    guess, single = rules.positive_by_meaning and not is_benchmark, not rules.double_precision
    task, targets = with_positive(Labels(graphs.task, graphs.targets), config.positive, guess)
    return replace(
        graphs.noting(*_notes_on_values(graphs)),
        task=with_metric(task, targets, config.metric, config.inputs == "smiles"),
        targets=targets,
        node_features=graphs.node_features.narrowed(single),
        entry_features=graphs.entry_features and graphs.entry_features.narrowed(single),
        entry_weights=graphs.entry_weights if rules.edge_weights else None,
        featurizers=[ExampleColumns()] if graphs.example_features else [],
    )


def _with_repeats(graphs: Graphs) -> Graphs:
    """Parallel edges and self-loops. A loop that every node has says nothing."""
    if graphs.loops is not None and not graphs.rules.loop_attributes:
        graphs = replace(graphs, loops=graphs.loops[:, : 1 + (graphs.entry_weights is not None)])
    loops, keeps = graphs.loops, graphs.parallel and graphs.rules.repeated_edges
    if not keeps or loops is None or np.allclose(loops, loops[0], atol=0):
        return restricted(graphs, keeps)
    return graphs


def _check_named_columns(graphs: Graphs, config: DatasetConfig) -> None:
    layout = graphs.layout or Layout()
    read = {plain(name) for name in (*layout.nodes, *layout.edges, *layout.examples)}
    left = set(map(plain, graphs.source.ignorable))
    for option, known in (
        ("categorical", read),
        ("ignore", left),
        ("keep", read | {"nodes", "edges"}),
    ):
        if unknown := [name for name in getattr(config, option) if plain(name) not in known]:
            raise UserError(
                f"dataset.{option} names {unknown[0]}, which is no feature of {graphs.name}."
            )


def _notes_on_values(graphs: Graphs) -> Iterator[str]:
    counts = {
        part: np.isnan(each.values).sum() for part, each in graphs.features_by_owner().items()
    }
    if graphs.entry_weights is not None:
        counts["weights"] = np.isnan(graphs.entry_weights[graphs.rows < graphs.columns]).sum()
    for part, count in counts.items():
        yield from changed(int(count), "value", f"missing among the {part}")
