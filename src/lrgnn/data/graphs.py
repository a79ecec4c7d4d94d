"""A whole dataset of graphs as a few flat arrays."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from lrgnn.task import Classification

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Graphs:
    """Undirected graphs, with a class for each graph or for each node.

    Its length counts those examples, and splits and batches choose among them by number.

    The adjacency is one CSR matrix over all nodes, with a self-loop on each, normalised once.
    """

    name: str
    task: Classification
    targets: Indices  # [examples]
    node_starts: Indices  # [graphs + 1]
    node_labels: Indices  # [nodes], numbered from 0
    row_starts: Indices  # [nodes + 1]
    columns: NDArray[np.int32]  # [entries]
    gcn_weights: NDArray[np.float32]  # [entries], of D^-1/2 (A + I) D^-1/2
    notes: tuple[str, ...] = ()  # what was changed on reading, for the user
    node_values: NDArray[np.float32] | None = None  # [nodes, features], in place of the labels
    example: Literal["graph", "node"] = "graph"
    official_split: tuple[Indices, Indices, Indices] | None = None  # train, validation, test

    @classmethod
    def from_edges(
        cls,
        name: str,
        sizes: Indices,
        edges: Indices,
        labels: NDArray[np.generic],
        node_labels: Indices | None,
    ) -> Self:
        """`edges` is [2, edges] over nodes numbered graph by graph; `sizes` counts them.

        Where there are no node labels, the degree takes their place.
        """
        nodes = int(sizes.sum())
        entries, notes = _symmetric_entries(edges, nodes)
        rows, columns = np.divmod(entries, nodes)
        degrees = np.bincount(rows, minlength=nodes)
        _, codes = np.unique(degrees if node_labels is None else node_labels, return_inverse=True)
        classes, targets = np.unique(labels, return_inverse=True)
        return cls(
            name=name,
            task=Classification(tuple(str(label) for label in classes)),
            targets=targets,
            node_starts=np.concatenate([[0], sizes.cumsum()]),
            node_labels=codes,
            row_starts=np.concatenate([[0], degrees.cumsum()]),
            columns=columns.astype(np.int32),
            gcn_weights=((degrees[rows] * degrees[columns]) ** -0.5).astype(np.float32),
            notes=notes,
        )

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def sizes(self) -> Indices:
        return np.diff(self.node_starts)

    @property
    def features(self) -> int:
        if self.node_values is not None:
            return self.node_values.shape[1]
        return int(self.node_labels.max()) + 1

    @property
    def nodes(self) -> int:
        return len(self.node_labels)

    @property
    def edges(self) -> int:
        return (len(self.columns) - self.nodes) // 2

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "graphs": len(self.sizes),
            "nodes": self.nodes,
            "edges": self.edges,
            "features": self.features,
            "classes": self.task.classes,
            "fingerprint": self.fingerprint(),
        }

    def fingerprint(self) -> str:
        """Changes with anything that a network could see, and not with how a file was saved."""
        digest = hashlib.sha256(repr(self.task.classes).encode())
        for part in self.targets, self.node_starts, self.node_labels, self.row_starts, self.columns:
            digest.update(part.tobytes())
        if self.node_values is not None:
            digest.update(self.node_values.tobytes())
        return digest.hexdigest()


def _symmetric_entries(edges: Indices, nodes: int) -> tuple[Indices, tuple[str, ...]]:
    """The sorted positions (row * nodes + column) in A + I, and what it took to get there."""
    sources, targets = edges[:, edges[0] != edges[1]]
    given = np.unique(sources * nodes + targets)
    both_ways = np.union1d(given, targets * nodes + sources)
    changes = {
        "self-loops were dropped": edges.shape[1] - len(sources),
        "repeated edges were dropped": len(sources) - len(given),
        "one-way edges were made undirected": len(both_ways) - len(given),
    }
    notes = tuple(f"{count:,} {change}" for change, count in changes.items() if count)
    return np.union1d(both_ways, np.arange(nodes) * (nodes + 1)), notes
