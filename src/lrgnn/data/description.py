"""What was read and what was not, in words."""

import numpy as np

from lrgnn.core.errors import counted, some
from lrgnn.core.task import Classification, MultiLabel
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import ColumnKinds, Graphs, Layout

_SHOWN = 12
_ALL = 200  # Each ignored column is named, within reason.


def describe_reading(graphs: Graphs) -> list[str]:
    lines = [f"{_features(graphs)}.", f"{_targets(graphs)}."]
    return lines + (
        [f"Ignored: {some(graphs.source.ignored, _ALL)}."] if graphs.source.ignored else []
    )


def edge_features_in_words(graphs: Graphs) -> str:
    assert graphs.entry_features is not None
    return _columns(graphs.entry_features, (graphs.layout or Layout()).edges)


def _features(graphs: Graphs) -> str:
    layout, parts = graphs.layout or Layout(), {}
    if graphs.text:
        return f"The texts have {counted(graphs.summary()['features'], 'different word')}"
    parts["node"] = _columns(graphs.node_features, layout.nodes) or "only its degree"
    if graphs.loops is not None:
        parts["node"] += ", and its self-loops"
    entries = graphs.entry_features
    if entries and graphs.weighting == "adjacency and feature":
        entries = Features(entries.labels, entries.values[:, :-1])
    if is_marked := entries and graphs.directed and not graphs.transforms:
        entries = Features(entries.labels[:, :-1], entries.values)
    edges = [_columns(entries, layout.edges)] if entries and any(entries.columns) else []
    if graphs.entry_weights is not None:
        edges.append(layout.weight or "edge_weight")
    parts["edge"] = ", ".join(edges + (["direction"] if is_marked else []))
    if graphs.example_features:
        parts["example"] = _columns(graphs.example_features, layout.examples)
    return ". ".join(f"Each {owner} has {words}" for owner, words in parts.items() if words)


def _columns(features: Features, kinds: ColumnKinds) -> str:
    labels, values = features.columns
    if kinds and len(kinds) == labels + values:
        return some([f"{name} ({kind})" for name, kind in kinds.items()], _SHOWN)
    counts = {"categorical label": labels, "numerical attribute": values}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def _targets(graphs: Graphs) -> str:
    task, targets = graphs.task, graphs.targets[graphs.labelled]
    if isinstance(task, Classification):
        counts = np.bincount(targets, minlength=task.outputs)
        shares = [
            f"{c} ({n:,} examples, {n / len(targets):.0%})"
            for c, n in zip(task.classes, counts, strict=True)
        ]
        positive = f". The positive class is {task.classes[1]}" if task.outputs == 2 else ""
        return f"The target '{task.name}' has the classes {some(shares, _SHOWN)}{positive}"
    columns = zip(task.names, targets.T, strict=True)
    if isinstance(task, MultiLabel):
        words = [
            f"{n}={pair[1]} ({np.nanmean(c):.0%})"
            for (n, c), pair in zip(columns, task.classes, strict=True)
        ]
        return f"Positive classes: {some(words, _SHOWN)}"
    words = [f"{name} from {np.nanmin(c):.4g} to {np.nanmax(c):.4g}" for name, c in columns]
    return f"Targets: {some(words, _SHOWN)}"
