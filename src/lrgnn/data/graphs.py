"""A whole dataset of graphs as a few flat arrays."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import SerializeAsAny

from lrgnn.core.calibration import Calibration
from lrgnn.core.errors import UserError, counted
from lrgnn.core.rules import READING, Rules, rules_of
from lrgnn.core.task import Classification, Task
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.features.vocabulary import Text, Vocabulary

Indices = NDArray[np.int64]
Example = Literal["graph", "node"]
Weighting = Literal["adjacency", "adjacency and feature"]  # what edge weights enter
ColumnKinds = dict[str, Literal["number", "category"]]
MAX_NODES = 100_000_000


class Labels(NamedTuple):
    task: Task
    targets: np.ndarray  # a row for each example, in the form that the task states

    @classmethod
    def none(cls, examples: int) -> Self:
        """For data that is only predicted."""
        return cls(Classification("", ()), np.zeros(examples, np.int64))


@dataclass(frozen=True)
class Layout:
    """The named columns that were read, so that predicting finds the same ones."""

    nodes: ColumnKinds = field(default_factory=dict)
    edges: ColumnKinds = field(default_factory=dict)
    weight: str | None = None  # of an edge
    examples: ColumnKinds = field(default_factory=dict)


@dataclass(frozen=True)
class Transforms:
    """The user's PyG transforms, and the labels that are one-hot in what they are given."""

    specs: dict[str, dict[str, Any]]
    nodes: Encoding
    edges: Encoding | None


@dataclass(frozen=True)
class Schema:
    """All that a network needs to know of its data. It is saved with the weights."""

    task: Task
    nodes: Encoding
    edges: Encoding | None
    example: Example
    vocabulary: Vocabulary | None = None
    featurizers: tuple[SerializeAsAny[Featurizer], ...] = ()
    transforms: Transforms | None = None
    layout: Layout | None = None
    weights: Weighting | None = None
    directed: bool = False
    reading: int = 2  # as dataset.reading; 2 in models from before it was saved
    parallel: bool = False  # whether parallel edges all count
    loops: int = 0  # so many of the nodes' last values describe their self-loops
    label_ranges: tuple[tuple[int, ...], ...] = ()  # of the nodes in all the data: from, and to
    calibration: Calibration = field(default_factory=Calibration)  # of a trained model's logits

    @property
    def rules(self) -> Rules:
        return rules_of(self.reading)

    @property
    def node_width(self) -> int:
        """With the featurizers' columns for each node."""
        return self.nodes.width + sum(
            each.width for each in self.featurizers if each.gives == "node"
        )


@dataclass(frozen=True, eq=False)
class Source:
    """What the reader noticed, for messages and outputs. No network sees it."""

    notes: tuple[str, ...] = ()  # what was changed on reading
    ignored: tuple[str, ...] = ()  # in words: what the user handed over and no model will see
    ignorable: tuple[str, ...] = ()  # the columns and fields that dataset.ignore may name
    one_way: int = 0  # edges that were listed in one direction only
    has_directions: bool = False  # as it declares
    # The user's cells or ids for each example, indexed by its place in the input.
    own_columns: pd.DataFrame | None = None
    skipped_lines: tuple[int, ...] = ()  # of a table: rows that did not become examples
    node_names: Sequence[str] | None = None  # the user's ids
    originals: Sequence[Any] = ()  # PyG's `Data`, until the transforms have seen its other fields


@dataclass(frozen=True, eq=False)
class Graphs:
    """Undirected graphs, with targets for each graph or for each node.

    Its length counts those examples, and splits and batches choose among them by number.

    The adjacency is one CSR matrix over all nodes, with a self-loop on each, normalised once. It
    has an entry for each of parallel edges. The self-loops of the source are in `loops`.
    A text is a graph of tokens in order, with no adjacency at all.
    """

    name: str
    task: Task
    targets: np.ndarray
    node_starts: Indices  # [graphs + 1]
    node_features: Features
    row_starts: Indices  # [nodes + 1]
    columns: NDArray[np.int32]  # [entries]
    gcn_weights: NDArray[np.float32]  # [entries], of D^-1/2 (A + I) D^-1/2
    entry_features: Features | None  # those of self-loops mean nothing
    source: Source = field(default_factory=Source)
    entry_weights: NDArray[np.float64] | None = None  # as they were read
    # [entries]: whether an edge was listed in the direction in which that message passes
    entry_listed: NDArray[np.bool_] | None = None
    directed: bool = False  # whether the last label of the entries is their direction
    parallel: bool = True  # or else only one of parallel edges is kept
    loops: np.ndarray | None = None  # [nodes, any]: their number, their weight, and their features
    weighting: Weighting | None = None  # once they have been applied
    example_features: Features | None = None
    layout: Layout | None = None
    usable: Indices | None = None  # the examples that a split may use, if not all
    keys: dict[str, Indices] = field(default_factory=dict)  # [examples] each; see groups.py
    # Further keys that a given split keeps apart, from these graphs and a number of cores.
    keys_in_split: Callable[["Graphs", int], dict[str, Indices]] | None = None
    groups: Indices | None = None  # [examples]; no split may part a group
    grouped_by: tuple[str, ...] = ()  # the kinds of key that made them
    featurizers: Sequence[Featurizer] = ()  # that every model of these graphs has
    reading: int = READING  # the version of the readers' rules
    example: Example = "graph"
    official_split: tuple[Indices, Indices, Indices] | None = None  # train, validation, test
    text: Text | None = None
    smiles: Sequence[str] | None = None  # as they were written
    fitted: Schema | None = None
    transforms: Transforms | None = None  # that these graphs have been through
    computed: dict[Any, Any] = field(default_factory=dict)  # by featurizers; copies share it

    @classmethod
    def from_edges(
        cls,
        name: str,
        sizes: Indices,
        edges: Indices,
        labels: Labels,
        node_features: Features,
        edge_features: Features | None = None,
        edge_weights: np.ndarray | None = None,
        undirected: bool = False,
    ) -> Self:
        """`edges` is [2, edges] over nodes numbered graph by graph; `sizes` counts them.

        `undirected` says that their source lists each edge once, with no direction meant.
        """
        if (nodes := int(sizes.sum())) > MAX_NODES:
            raise UserError(f"{name} has {nodes:,} nodes, past the limit of {MAX_NODES:,}.")
        # Parallel edges pair up with those back in their order, so that follows from their content.
        order = np.arange(edges.shape[1])
        described = [] if edge_weights is None else [edge_weights]
        described += [*edge_features.labels.T, *edge_features.values.T] if edge_features else []
        if described and pd.Index(edges[0] * nodes + edges[1]).has_duplicates:
            order = np.lexsort(described[::-1])[::-1]
        entries, origins, listed = _symmetric_entries(edges[:, order], nodes)
        one_way = (len(entries) - nodes - int(listed.sum())) * (not undirected)
        origins = order[origins] if edges.size else origins
        rows, columns = np.divmod(entries, nodes)
        is_loop, loops = edges[0] == edges[1], None
        if is_loop.any():
            weights = None if edge_weights is None else edge_weights[is_loop]
            loops = _describe_loops(
                edges[0, is_loop], nodes, weights, edge_features and edge_features[is_loop]
            )
        if edge_features and not edges.size:  # The self-loops need a row to point at.
            labels_of_one, values_of_one = (np.zeros((1, n), int) for n in edge_features.columns)
            edge_features = Features.of(1, labels_of_one, values_of_one)
        return cls(
            name,
            *labels,
            node_starts=np.concatenate([[0], sizes.cumsum()]),
            node_features=node_features,
            **adjacency(rows, columns),
            loops=loops,
            entry_features=edge_features[origins] if edge_features else None,
            entry_weights=None
            if edge_weights is None or not edges.size
            else edge_weights[origins].astype(float),
            entry_listed=listed,
            source=Source(one_way=one_way),
        )

    @classmethod
    def from_text(cls, name: str, text: Text, sizes: Indices, labels: Labels) -> Self:
        tokens, starts = len(text.tokens), np.concatenate([[0], sizes.cumsum()])
        rows: Any = np.zeros(tokens + 1, np.int8)
        entries = np.empty(0, np.int32), np.empty(0, np.float32)
        return cls(name, *labels, starts, Features.of(tokens), rows, *entries, None, text=text)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def rules(self) -> Rules:
        return rules_of(self.reading)

    @property
    def sizes(self) -> Indices:
        return np.diff(self.node_starts)

    @property
    def nodes(self) -> int:
        return int(self.node_starts[-1])

    @property
    def edges(self) -> int:
        return max(0, len(self.columns) - self.nodes) // 2

    @property
    def rows(self) -> Indices:
        """The node of each entry."""
        return np.repeat(np.arange(self.nodes), np.diff(self.row_starts))

    @property
    def labelled(self) -> Indices:
        return np.arange(len(self)) if self.usable is None else self.usable

    @property
    def kind(self) -> str:
        """What an example is: a graph, a node or a text."""
        return "text" if self.text else self.example

    @property
    def group_numbers(self) -> Indices:
        return np.arange(len(self)) if self.groups is None else self.groups

    @cached_property
    def schema(self) -> Schema:
        """That of the whole dataset, unless one was fitted or given."""
        return self.fitted or self._fit(self.labelled)

    @property
    def notes(self) -> tuple[str, ...]:
        one_way = 0 if self.directed else self.source.one_way
        return changed(one_way, "one-way edge", "made undirected") + self.source.notes

    def noting(self, *notes: str) -> Self:
        return self.with_source(notes=(*self.source.notes, *notes))

    def with_source(self, **noticed: Any) -> Self:
        return replace(self, source=replace(self.source, **noticed))

    def fitted_on(self, training: Indices) -> Self:
        return replace(self, fitted=self._fit(training))

    def featurized(self, featurizers: Sequence[Featurizer], training: Indices) -> Self:
        """With these featurizers in its schema too, each fitted on the training examples."""
        fitted = tuple(featurizer.fitted(self, training) for featurizer in featurizers)
        return replace(
            self, fitted=replace(self.schema, featurizers=(*self.schema.featurizers, *fitted))
        )

    def graphs_holding(self, examples: Indices) -> Indices:
        if self.example == "graph":
            return examples
        return np.unique(np.searchsorted(self.node_starts, examples, side="right") - 1)

    def nodes_seen_with(self, examples: Indices) -> NDArray[np.bool_]:
        """A mask of the nodes. Where nodes are the examples, a network sees their whole graphs."""
        held = np.isin(np.arange(len(self.sizes)), self.graphs_holding(examples))
        return held.repeat(self.sizes)

    def node_inputs(self, degrees: bool) -> Features:
        own = (
            Features.of(self.nodes, np.diff(self.row_starts) - 1) if degrees else self.node_features
        )
        return (
            own if self.loops is None else Features(own.labels, np.hstack([own.values, self.loops]))
        )

    def features_by_owner(self) -> dict[str, Features]:
        """Those that it has, with one row for each edge."""
        parts = {"nodes": self.node_features, "examples": self.example_features}
        parts["edges"] = self.entry_features and self.entry_features[self.rows < self.columns]
        return {owner: features for owner, features in parts.items() if features}

    def _fit(self, training: Indices) -> Schema:
        seen = self.nodes_seen_with(training)
        task = self.task.fitted_on(self.targets[training])
        if self.text:
            words = Vocabulary.fit(self.text, seen, self.group_numbers.repeat(self.sizes))
            return Schema(task, Encoding((), (), ()), None, "graph", words)
        degrees = not any(self.node_features.columns)
        edges = None
        if self.entry_features:
            rows = self.rows
            links = self.entry_features[seen[rows] & (rows != self.columns)]
            edges = Encoding.fit(links, reading=self.reading)
        labels = self.node_features.labels
        return Schema(
            task,
            Encoding.fit(self.node_inputs(degrees)[seen], degrees, self.reading),
            edges,
            self.example,
            featurizers=tuple(each.fitted(self, training) for each in self.featurizers),
            transforms=self.transforms,
            layout=self.layout,
            weights=self.weighting,
            directed=self.directed,
            reading=self.reading,
            parallel=self.parallel,
            loops=0 if self.loops is None else self.loops.shape[1],
            label_ranges=tuple(zip(labels.min(0).tolist(), labels.max(0).tolist(), strict=True)),
        )

    def summary(self) -> dict[str, Any]:
        task = self.task
        return {
            "name": self.name,
            "graphs": len(self.sizes),
            "nodes": self.nodes,
            "edges": self.edges,
            "inputs": "text" if self.text else "graphs",
            "features": len(words.words)
            if (words := self.schema.vocabulary)
            else self.schema.nodes.width,
            "task": task.kind,
            "targets": [task.name] if isinstance(task, Classification) else task.names,
            "classes": task.classes if isinstance(task, Classification) else [],
            "positive": task.classes[1]
            if isinstance(task, Classification) and task.outputs == 2
            else None,
            "ignored": self.source.ignored,
            "notes": self.notes,
            "skipped_lines": self.source.skipped_lines,
            "fingerprint": self.fingerprint(),
        }

    def fingerprint(self) -> str:
        """Changes with anything that a run could see, and not with how a file was saved.

        Edge features are left out unless a run uses them.
        """
        digest = hashlib.sha256(repr(getattr(self.task, "classes", None)).encode())
        parts = [self.targets, self.node_starts, self.row_starts, self.columns]
        parts += [self.node_features.labels, self.node_features.values]
        if self.entry_features:
            linked = self.entry_features[self.rows != self.columns]
            parts += [linked.labels, linked.values]
        if self.example_features:
            parts += [self.example_features.labels, self.example_features.values]
        if self.text:
            digest.update(repr(self.text.words).encode())
            parts += [self.text.tokens, *([] if self.text.vectors is None else [self.text.vectors])]
        parts += [*(self.official_split or ())]
        parts += [pd.factorize(self.keys[k])[0] for k in ("scaffold", "named") if k in self.keys]
        if self.entry_weights is not None:
            parts.append(self.entry_weights[self.rows != self.columns])
        for part in *parts, self.usable, self.loops:
            digest.update(b"" if part is None else part.tobytes())
        return digest.hexdigest()

    def names_digest(self) -> str:
        """Changes with the names that a run's outputs and its model repeat."""
        targets, layout = self.summary()["targets"], self.layout or Layout()
        own = pd.DataFrame() if self.source.own_columns is None else self.source.own_columns
        ids = own.loc[:, [str(n).strip() not in (*targets, *layout.examples) for n in own.columns]]
        cells = [[str(cell).strip() for cell in (name, *column)] for name, column in ids.items()]
        return hashlib.sha256(repr([targets, layout, cells]).encode()).hexdigest()[:12]


def _describe_loops(
    owners: Indices, nodes: int, weights: np.ndarray | None, features: Features | None
) -> np.ndarray:
    """For each node: the number of its self-loops, and the sums of their weights and features."""
    columns = [np.ones(len(owners))]
    if weights is not None or features:
        columns.append(np.zeros(len(owners)) if weights is None else weights)
    if features:
        columns += [*features.labels.T, *features.values.T]
    return np.stack([np.bincount(owners, column, nodes) for column in columns], axis=1)


def adjacency(rows: Indices, columns: np.ndarray) -> dict[str, Any]:
    """The fields of `Graphs` for these entries of A + I, which are in order."""
    degrees = np.bincount(rows)
    return {
        "row_starts": np.concatenate([[0], degrees.cumsum()]),
        "columns": columns.astype(np.int32),
        "gcn_weights": ((degrees[rows] * degrees[columns]) ** -0.5).astype(np.float32),
    }


def changed(count: int, noun: str, how: str) -> tuple[str, ...]:
    return (f"{counted(count, noun)} {'was' if count == 1 else 'were'} {how}",) if count else ()


def _symmetric_entries(edges: Indices, nodes: int) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """The sorted positions (row * nodes + column) in A + I, the edge behind each, and whether it
    was listed that way round. A row holds what its node receives."""
    links = np.flatnonzero(edges[0] != edges[1])
    sources, targets = edges[:, links]
    forward, backward = targets * nodes + sources, sources * nodes + targets
    ranks = pd.Series(forward).groupby(forward, sort=False).cumcount().to_numpy()  # among parallels
    most = ranks.max(initial=0) + 1
    keys = forward * most + ranks, backward * most + ranks, np.arange(nodes) * (nodes + 1) * most
    entries, first = np.unique(np.concatenate(keys), return_index=True)
    origins = np.concatenate([links, links, np.zeros(nodes, int)])[first]
    return entries // most, origins, first < len(links)
