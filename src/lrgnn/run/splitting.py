"""A run's splits: the user's own, or new ones that part no repeats."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, counted
from lrgnn.data.graphs import Graphs
from lrgnn.data.split_files import read_splits
from lrgnn.data.splits import Split, check_targets, own_splits, shared_with_training


def choose_splits(config: Config, graphs: Graphs) -> tuple[list[Split], list[str]]:
    """Also notes on the repeats that `graphs` has marked."""
    protocol, repeats, why = config.protocol, graphs.repeats, ""
    as_if_distinct = replace(graphs, repeats=None)
    if protocol.splits:
        splits = read_splits(Path(protocol.splits).expanduser(), graphs)
    elif repeats is None or config.dataset.reading == 1:
        splits = own_splits(as_if_distinct, protocol.name)
    elif config.dataset.source == "rings" or config.dataset.counts or protocol.name == "paper":
        splits, why = own_splits(as_if_distinct, protocol.name), "The folds are the paper's, so "
    elif not (splits := _keeping_repeats_together(graphs, protocol.name)):
        splits = own_splits(as_if_distinct, protocol.name)
        why = "That is too few to keep them apart, so the test score measures memory: "
    if repeats is None:
        return splits, []
    shared, tested = shared_with_training(
        repeats, splits[:1] if protocol.name == "holdout" else splits
    )
    kinds = len(set(repeats[graphs.labelled].tolist()))
    note = f"the {len(graphs.labelled):,} examples are {counted(kinds, 'different one')}"
    has_salts = graphs.parents is not None and any("." in each for each in graphs.smiles or ())
    note += ", counting the salts of one parent as one. " if has_salts else ". "
    if not shared:
        return splits, [f"{note}No test example repeats one that trains or validates"]
    return splits, [
        f"{note}{why or 'In this split '}{shared:,} of {tested:,} test examples "
        "repeat one that trains or validates"
    ]


def _keeping_repeats_together(graphs: Graphs, protocol: str) -> list[Split]:
    with suppress(UserError, ValueError):  # scikit-learn's, for fewer groups than folds
        splits = own_splits(graphs, protocol)
        check_targets(graphs, dict(enumerate(splits[:1] if protocol == "holdout" else splits)))
        return splits
    return []
