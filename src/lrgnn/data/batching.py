"""Batches sliced out of a dataset that stays on the device."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lrgnn.config.settings import SearchConfig, TrainConfig
from lrgnn.core.tensors import to_device
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.graphs import Graphs, Indices

MAX_ONE_HOT = 512  # columns. Past it, networks look each label's weights up.
_ROUND_SIZES, _TRADED = 40, 64  # A round size is a multiple of at most a 40th of itself.
_BATCH_SIZES, _FEWEST_STEPS, _QUICK_NODES = (32, 128), 12, 10_000
_STEPS_ON_ONE_GRAPH = 4  # in an epoch. Each computes the whole graph, for a part of its labels.
_MOST_NODES, _MOST_ENTRIES = 16_000, 250_000  # in a batch
_SORTED_BATCHES = 50  # Texts are sorted by length within so many batches.


def _remembered(compute: Callable[["Batch"], Tensor]) -> Tensor:
    """A cached property that a batch shares with its copies, which have the same graphs."""

    @wraps(compute)
    def look_up(batch: "Batch") -> Tensor:
        if compute.__name__ not in batch.memory:
            batch.memory[compute.__name__] = compute(batch)
        return batch.memory[compute.__name__]

    return cast(Tensor, property(look_up))


@dataclass(eq=False)
class Batch:
    """Treat it as frozen; Lightning's precision plugins need to set fields on their copy."""

    x: Tensor  # [nodes, features]; without the one-hot columns if those are many
    codes: Tensor  # [nodes, kinds of label]: the places of the ones
    targets: Tensor  # [examples, ...]
    graph_of_node: Tensor  # [nodes], ascending
    node_starts: Tensor  # [graphs]
    sizes: Tensor  # [graphs]
    row_starts: Tensor  # [nodes], of A + I in CSR form
    degrees: Tensor  # [nodes], self-loop included
    columns: Tensor  # [entries]
    gcn_weights: Tensor  # [entries]
    host_sizes: Indices | None = None  # `sizes`, for shapes that must not wait for the device
    target_nodes: Tensor | None = None  # [examples], where they are nodes and not graphs
    edge_x: Tensor | None = None  # [entries, features]; a network hands them on embedded
    edge_codes: Tensor | None = None
    listed: Tensor | None = None  # [entries]; in directed graphs, those that follow an edge
    spared_columns: int = 0  # the one-hot ones that x lacks
    blocks: dict[str, Tensor] = field(default_factory=dict)  # of the featurizers, by name
    memory: dict[str, Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sizes)

    @_remembered
    def edge_index(self) -> Tensor:
        """A + I in PyG's form: [2, entries]."""
        rows = torch.repeat_interleave(self.degrees, output_size=len(self.columns))
        return torch.stack([self.columns, rows])

    @_remembered
    def link_entries(self) -> Tensor:
        """The entries that are no self-loops. A mask would wait for the device to count them."""
        if self.listed is not None:
            return self.listed.nonzero().flatten()
        is_loop = torch.eq(*self.edge_index).byte()
        return is_loop.argsort(stable=True)[: len(self.columns) - len(self.x)]

    @_remembered
    def links(self) -> Tensor:
        """A alone."""
        return self.edge_index[:, self.link_entries]

    @_remembered
    def loops(self) -> Tensor:
        """Each node's entry for itself."""
        (columns, rows), nodes = self.edge_index, torch.arange(len(self.x), device=self.x.device)
        return torch.searchsorted(rows * len(nodes) + columns, nodes * (len(nodes) + 1))

    @_remembered
    def mirrored(self) -> Tensor:
        """For each entry, the one in the other direction."""
        return self.columns.argsort(stable=True)

    @_remembered
    def dense_x(self) -> Tensor:
        return _one_hot(self.codes, self.x, self.spared_columns)

    @_remembered
    def unit_rows(self) -> Tensor:
        """x as a sparse matrix whose rows have length 1. Rows that sum to 1 learn too slowly."""
        with warnings.catch_warnings(action="ignore"):  # that CSR tensors are in beta
            return functional.normalize(self.dense_x).to_sparse_csr()

    @_remembered
    def two_hop_index(self) -> Tensor:
        """The pairs of nodes exactly two hops apart: [2, pairs]."""
        middles, ends = self.edge_index
        nodes, counts = len(self.x), self.degrees[middles]
        entry = torch.repeat_interleave(counts)
        first_of_middle = self.row_starts[middles] - (counts.cumsum(0) - counts)
        starts = self.columns[
            first_of_middle[entry] + torch.arange(len(entry), device=entry.device)
        ]
        pairs = (starts * nodes + ends[entry]).unique()
        pairs = pairs[~torch.isin(pairs, middles * nodes + ends)]
        return torch.stack([pairs // nodes, pairs % nodes])


class GraphStore:
    """Sizes are kept on the host too, so that building a batch never waits for the device."""

    def __init__(self, graphs: Graphs, device: str) -> None:
        self.device, self.graphs = device, graphs
        self._entry_starts = graphs.row_starts[graphs.node_starts].astype(np.int64)
        self._targets = self._to_device(graphs.targets)
        self._degrees = self._to_device(np.diff(graphs.row_starts))
        self._columns = self._to_device(graphs.columns)
        self._gcn_weights = self._to_device(graphs.gcn_weights)
        nodes, edges = graphs.schema.nodes, graphs.schema.edges
        self._nodes = _Encoded(nodes, graphs.node_inputs(nodes.degrees), device)
        self._words = None
        if graphs.text and (vocabulary := graphs.schema.vocabulary):
            self._words = self._to_device(vocabulary.codes(graphs.text))
        listed = graphs.entry_listed if graphs.schema.directed else None
        self._listed = None if listed is None else self._to_device(listed)
        self._edges = None
        if edges and graphs.entry_features:
            self._edges = _Encoded(edges, graphs.entry_features, device)
        self._blocks = [(each, each.block(graphs).to(device)) for each in graphs.schema.featurizers]
        self._held: tuple[bytes, Batch] | None = None

    def batch(self, indices: Indices) -> Batch:
        """Nodes come with their whole graphs, since any other node may pass them a message."""
        graphs, targets = self.graphs, self.targets(indices)
        if graphs.example == "graph":
            return self._slice(indices, targets)
        holders = graphs.graphs_holding(indices)
        if self._held is None or self._held[0] != holders.tobytes():
            self._held = holders.tobytes(), self._slice(holders, targets)
        held = np.flatnonzero(np.isin(np.arange(len(graphs.sizes)), holders).repeat(graphs.sizes))
        nodes = self._to_device(np.searchsorted(held, indices))
        return replace(self._held[1], targets=targets, target_nodes=nodes)

    def _slice(self, indices: Indices, targets: Tensor) -> Batch:
        nodes, graph_of_node, node_shifts, sizes = self._gather(self.graphs.node_starts, indices)
        entries, graph_of_entry, _, _ = self._gather(self._entry_starts, indices)
        degrees = self._degrees[nodes]
        (x, codes), blocks = self._nodes[nodes], {}
        for featurizer, block in self._blocks:
            if featurizer.gives == "node":
                x = torch.cat([x, block[nodes]], dim=1)
            else:
                rows = nodes if featurizer.gives == "codes" else self._to_device(indices)
                blocks[featurizer.name] = block[rows]
        edge_x, edge_codes = self._edges[entries] if self._edges else (None, None)
        return Batch(
            x=x,
            codes=codes if self._words is None else self._words[nodes].long().unsqueeze(1),
            targets=targets,
            graph_of_node=graph_of_node,
            node_starts=sizes.cumsum(0) - sizes,
            sizes=sizes,
            host_sizes=self.graphs.node_starts[indices + 1] - self.graphs.node_starts[indices],
            row_starts=degrees.cumsum(0) - degrees,
            degrees=degrees,
            columns=self._columns[entries] - node_shifts[graph_of_entry],
            gcn_weights=self._gcn_weights[entries],
            edge_x=edge_x,
            edge_codes=edge_codes,
            listed=None if self._listed is None else self._listed[entries],
            spared_columns=self._nodes.spared,
            blocks=blocks,
        )

    def graph_blocks(self, indices: Indices) -> dict[str, Tensor]:
        """A batch's blocks for whole graphs, without the cost of the batch."""
        rows = self._to_device(indices)
        return {each.name: block[rows] for each, block in self._blocks if each.gives == "graph"}

    def targets(self, indices: Indices) -> Tensor:
        return self._targets[self._to_device(indices)]

    def batches(self, indices: Indices, settings: TrainConfig) -> Iterator[Batch]:
        size = batch_size(settings, self.graphs, np.arange(len(self.graphs)))
        return map(self.batch, split_into_batches(indices, size))

    def shuffled(
        self, indices: Indices, batch_size: int, random: np.random.Generator
    ) -> list[Indices]:
        """Random batches. Texts of like length, and the nodes of one graph, stay together."""
        graphs, order = self.graphs, random.permutation(indices)
        if graphs.example == "node":
            owners = np.searchsorted(graphs.node_starts, order, side="right") - 1
            order = order[random.permutation(len(graphs.sizes))[owners].argsort(kind="stable")]
        if not graphs.text:
            return split_into_batches(order, batch_size)
        sizes, pools = graphs.sizes, split_into_batches(order, batch_size * _SORTED_BATCHES)
        by_length = (pool[sizes[pool].argsort(kind="stable")] for pool in pools)
        batches = [batch for pool in by_length for batch in split_into_batches(pool, batch_size)]
        return [batches[place] for place in random.permutation(len(batches))]

    def _gather(self, starts: Indices, indices: Indices) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Join the ranges that `starts` gives the chosen graphs.

        Returns each item's place in the dataset and its graph in the batch, then how far each
        graph's range moved and its length.
        """
        lengths = starts[indices + 1] - starts[indices]
        total = int(lengths.sum())
        shifts = self._to_device(starts[indices] - (lengths.cumsum() - lengths))
        counts = self._to_device(lengths)
        owners = torch.repeat_interleave(counts, output_size=total)
        return torch.arange(total, device=self.device) + shifts[owners], owners, shifts, counts

    def _to_device(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)


class _Encoded:
    """Labels stay codes until a batch needs them one-hot. Kernels and trees never ask."""

    def __init__(self, encoding: Encoding, features: Features, device: str) -> None:
        self._label_width = encoding.label_width
        self.spared = self._label_width if self._label_width > MAX_ONE_HOT else 0
        self._source = encoding, features, device

    @cached_property
    def _tables(self) -> list[Tensor]:
        encoding, features, device = self._source
        arrays = encoding.codes(features), encoding.standardised(features)
        return [torch.from_numpy(each).to(device) for each in arrays]

    def __getitem__(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        codes, values = (each[rows] for each in self._tables)
        codes = codes.long()
        return _one_hot(codes, values, self._label_width - self.spared), codes


def _one_hot(codes: Tensor, values: Tensor, width: int) -> Tensor:
    if not width:
        return values
    x = functional.pad(values, (width, 0))  # The code of an unseen label adds nothing.
    return x.scatter_add_(1, codes.clamp(max=width - 1), (codes < width).to(x.dtype))


def batch_size(settings: TrainConfig | SearchConfig, graphs: Graphs, examples: Indices) -> int:
    """`auto` is a power of two that leaves an epoch enough steps, and fits in memory.

    It counts graphs. Where the `examples` are nodes, a batch has those of so many graphs.
    """
    if settings.batch_size != "auto":
        return settings.batch_size
    holders = graphs.graphs_holding(examples)
    nodes = graphs.sizes[holders].mean()
    most = _QUICK_NODES / nodes
    is_one_pass = getattr(settings, "min_steps", 1) == 1  # or else any size gives enough steps
    if is_one_pass:
        most = min(most, len(holders) / _FEWEST_STEPS)
    count = np.clip(most, *_BATCH_SIZES)
    if graphs.rules.bounded_batches:
        entries = np.diff(graphs.row_starts[graphs.node_starts])[holders].mean()
        # Batch norm after a readout needs two graphs.
        count = max(2, min(count, _MOST_NODES / nodes, _MOST_ENTRIES / max(1, entries)))
    size = math.ceil(2 ** math.floor(math.log2(count)) * len(examples) / len(holders))
    if len(holders) == 1 and is_one_pass and graphs.rules.bounded_batches:
        return math.ceil(len(examples) / _STEPS_ON_ONE_GRAPH)
    return size


def split_into_batches(indices: Indices, batch_size: int) -> list[Indices]:
    """Batches of near-equal size, so that no stray last graph sets batch norm's statistics."""
    return np.array_split(indices, math.ceil(len(indices) / batch_size))


def with_round_sizes(batches: list[Indices], sizes: Indices) -> list[Indices]:
    """Each batch trades one graph with the next, so that its nodes come to a round number.

    oneDNN compiles a bfloat16 product anew for each shape, which takes ten times as long as
    the product. Random batches would hardly ever repeat a shape.
    """
    batches = [batch.copy() for batch in batches]
    usual = sizes[np.concatenate(batches)].sum() / len(batches)
    step = 2 ** max(0, math.floor(math.log2(usual / _ROUND_SIZES)))
    for batch, following in pairwise(batches):
        gains = sizes[following[:_TRADED]] - sizes[batch[:_TRADED], None]
        if len(trades := np.argwhere((sizes[batch].sum() + gains) % step == 0)):
            own, other = trades[0]
            batch[own], following[other] = following[other], batch[own]
    return batches
