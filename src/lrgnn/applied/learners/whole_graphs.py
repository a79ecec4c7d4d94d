"""Numbers that describe a whole graph, for trees, kernels and a network's head.

Each kind of data has `Counts` of its substructures, and `GraphDescriptors`.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from lrgnn.applied.readers import molecule_numbers
from lrgnn.core.errors import UserError
from lrgnn.core.parallel import map_items
from lrgnn.data.features.colours import flag_columns, node_colours
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.features.walks import return_probabilities
from lrgnn.data.graphs import Graphs, Indices

_ITERATIONS, _COLOURS = 3, 3072
_WALK_STEPS, _MAX_ATTRIBUTES = 8, 256
_TAMED_FROM = 3  # deviations; further out a value grows only with its logarithm


class WholeGraph(Featurizer):
    gives = "graph"

    def raw(self, graphs: Graphs, cores: int | None = None) -> np.ndarray:
        return self.once(graphs, self.key(graphs), lambda: self.compute(graphs, cores))

    def key(self, graphs: Graphs) -> object:
        """What `compute` depends on."""
        return None

    @abstractmethod
    def compute(self, graphs: Graphs, cores: int | None) -> np.ndarray: ...


class Counts(WholeGraph):
    """Bytes, mostly 0."""

    def block(self, graphs: Graphs) -> Tensor:
        return torch.from_numpy(self.raw(graphs))


class GraphDescriptors(WholeGraph):
    """Standardised, with missing values at the median."""

    middles: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return len(self.middles)

    def fitted(self, graphs: Graphs, training: Indices) -> Self:
        seen = np.ma.masked_invalid(self.raw(graphs)[training].astype(float))
        middles = np.ma.median(seen, axis=0).filled(0)
        # The mean distance from the median, since one huge molecule would set a deviation.
        spreads = np.abs(seen - middles).mean(axis=0).filled(0) * 1.25
        scales = np.where(spreads > 1e-9, np.maximum(spreads, seen.std(axis=0).filled(0) / 2), 1)
        values = {"middles": tuple(middles.tolist()), "scales": tuple(scales.tolist())}
        return self.model_copy(update=values)

    def block(self, graphs: Graphs) -> Tensor:
        standard = np.nan_to_num(
            (self.raw(graphs) - self.middles) / self.scales, posinf=0, neginf=0
        )
        return torch.from_numpy(_TAMED_FROM * np.arcsinh(standard / _TAMED_FROM)).float()


class Fingerprints(Counts):
    name: Literal["fingerprints"] = "fingerprints"
    ring_stereo: bool = False  # as in models from before dataset.reading=3

    def key(self, graphs: Graphs) -> object:
        return self.ring_stereo

    @property
    def width(self) -> int:
        return molecule_numbers.MORGAN + molecule_numbers.ROLES

    def compute(self, graphs: Graphs, cores: int | None) -> np.ndarray:
        count = partial(molecule_numbers.count_fingerprint, ring_stereo=self.ring_stereo)
        return _of_molecules(count, graphs, cores)


class Descriptors(GraphDescriptors):
    name: Literal["descriptors"] = "descriptors"
    names: tuple[str, ...]

    def key(self, graphs: Graphs) -> object:
        return self.names

    def compute(self, graphs: Graphs, cores: int | None) -> np.ndarray:
        return _of_molecules(partial(molecule_numbers.describe, names=self.names), graphs, cores)


def _of_molecules(
    read: Callable[[str], np.ndarray], graphs: Graphs, cores: int | None
) -> np.ndarray:
    if graphs.smiles is None:
        raise UserError("This model needs each molecule's SMILES, and the input has only graphs.")
    return np.stack(list(map_items(read, graphs.smiles, cores)))


class WlCounts(Counts):
    """How many of a graph's nodes have each of the commonest Weisfeiler-Lehman colours."""

    name: Literal["colour_counts"] = "colour_counts"
    known: tuple[int, ...] = ()  # ascending
    flags: tuple[int, ...] = ()  # the attributes that count as labels

    @property
    def width(self) -> int:
        return len(self.known)

    def key(self, graphs: Graphs) -> object:
        return self.known, graphs.schema.nodes

    def fitted(self, graphs: Graphs, training: Indices) -> Self:
        seen = graphs.nodes_seen_with(training)
        flags = flag_columns(graphs.node_inputs(graphs.schema.nodes.degrees).values[seen])
        colours = node_colours(graphs, _ITERATIONS, flags, counted=False).numpy()
        distinct, holders = np.unique(colours[seen], return_counts=True)
        known = np.sort(distinct[(-holders).argsort(kind="stable")[:_COLOURS]])
        return self.model_copy(update={"known": tuple(known.tolist()), "flags": flags})

    def compute(self, graphs: Graphs, cores: int | None) -> np.ndarray:
        colours, known = (
            node_colours(graphs, _ITERATIONS, self.flags, False).numpy(),
            np.array(self.known),
        )
        places = np.searchsorted(known, colours).clip(max=len(known) - 1)
        owners = np.arange(len(graphs.sizes)).repeat(graphs.sizes)[:, None]
        cells, counts = np.unique(
            (owners * len(known) + places)[known[places] == colours], False, False, True
        )
        table = np.zeros((len(graphs.sizes), len(known)), np.uint8)
        table.flat[cells] = counts.clip(max=255)
        return table


class Statistics(GraphDescriptors):
    """The sum, mean, deviation, minimum and maximum of degrees, RWSE and attributes in a graph."""

    name: Literal["statistics"] = "statistics"

    def key(self, graphs: Graphs) -> object:
        return graphs.schema.nodes, graphs.schema.edges

    def compute(self, graphs: Graphs, cores: int | None) -> np.ndarray:
        schema, starts, degrees = (
            graphs.schema,
            graphs.node_starts[:-1],
            np.diff(graphs.row_starts) - 1,
        )
        linked = (graphs.rows != graphs.columns)[:, None]
        received = [degrees[graphs.columns, None]]
        if schema.edges and graphs.entry_features and schema.edges.width <= _MAX_ATTRIBUTES:
            received.append(schema.edges.dense(graphs.entry_features))
        values = schema.nodes.standardised(graphs.node_inputs(schema.nodes.degrees))
        walks = return_probabilities(graphs.row_starts, graphs.columns, _WALK_STEPS, graphs.reading)
        blocks = [degrees[:, None], walks[:, 1:], values]
        blocks += [np.add.reduceat(each * linked, graphs.row_starts[:-1]) for each in received]
        sizes, parts = graphs.sizes[:, None], []
        for block in blocks:
            sums, squares = (np.add.reduceat(b, starts, dtype=float) for b in (block, block**2))
            parts += [sums, sums / sizes]
            if block.shape[1] <= _MAX_ATTRIBUTES:
                parts.append((squares / sizes - (sums / sizes) ** 2).clip(0).round(6) ** 0.5)
                parts += [each.reduceat(block, starts) for each in (np.minimum, np.maximum)]
        return np.hstack([sizes, *parts]).astype(np.float32)
