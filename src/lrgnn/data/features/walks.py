"""The random-walk structural encoding (RWSE) of Dwivedi et al. (2022)."""

from functools import partial
from typing import Literal, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lrgnn.core.pace import ambient_pace
from lrgnn.core.rules import READING, rules_of
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Graphs, Indices

FAINTEST = 2e-4  # A walk is not followed below this probability, or dense graphs would cost n x n.
_HUB = 100  # Nor through a node with so many times the degree of its start, or stars would.
_NODES_AT_ONCE = 5_000
_LEAST_SCALE = 0.02  # or the rare odd rings would drown all else


def hub_ratio(reading: int) -> float:
    return _HUB if rules_of(reading).walks_avoid_hubs else 1 / FAINTEST  # The latter never applies.


def return_probabilities(
    row_starts: Indices, columns: np.ndarray, steps: int, reading: int = READING
) -> np.ndarray:
    """[nodes, steps]: the probability that a walk is back where it began after 1, 2, ... steps.

    The arguments are A + I in CSR form. A walk can be reversed, so two halves that start at the
    node and meet make a whole.
    """
    nodes, degrees = len(row_starts) - 1, np.maximum(1, np.diff(row_starts) - 1)
    rows = np.arange(nodes).repeat(np.diff(row_starts))
    shares = np.where(rows == columns, 0, 1 / degrees[rows])
    step = sparse.csr_array((shares, columns.copy(), row_starts.copy()))
    step.eliminate_zeros()
    probabilities = np.zeros((nodes, steps), np.float32)
    # No edge crosses a border. A sparse product costs its matrix's width, so it is cut at them.
    reached = np.maximum.accumulate(np.maximum.reduceat(columns, row_starts[:-1]))
    borders, pace = np.r_[0, 1 + np.flatnonzero(reached == np.arange(nodes))], ambient_pace()
    for first in range(0, nodes, _NODES_AT_ONCE):
        pace(first / nodes)
        own = slice(first, min(first + _NODES_AT_ONCE, nodes))
        around = slice(borders[borders <= first][-1], borders[borders >= own.stop][0])
        local_step, local_degrees = step[around, around], degrees[around]
        shape = own.stop - first, len(local_degrees)
        far = sparse.eye_array(*shape, k=first - around.start, format="csr")
        for taken in range(steps):
            near = far
            if taken % 2 == 0:
                at, starts = local_degrees[near.indices], degrees[own].repeat(np.diff(near.indptr))
                near.data[(near.data < FAINTEST * at) | (at > hub_ratio(reading) * starts)] = 0
                near.eliminate_zeros()
                far = near @ local_step
            probabilities[own, taken] = degrees[own] * (near.multiply(far) @ (1 / local_degrees))
    return probabilities


class RandomWalkEncoding(Featurizer):
    gives = "node"
    name: Literal["walks"] = "walks"
    steps: int
    means: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return self.steps

    def fitted(self, graphs: Graphs, training: Indices) -> Self:
        seen = self._probabilities(graphs)[graphs.nodes_seen_with(training)]
        means, scales = seen.mean(0, dtype=float), seen.std(0, dtype=float).clip(_LEAST_SCALE)
        scales *= self.steps**0.5  # Together they weigh as much as one of the node's own features.
        return self.model_copy(
            update={"means": tuple(means.tolist()), "scales": tuple(scales.tolist())}
        )

    def block(self, graphs: Graphs) -> Tensor:
        return self.standardised(self._probabilities(graphs))

    def standardised(self, probabilities: np.ndarray) -> Tensor:
        return (torch.from_numpy(probabilities) - torch.tensor(self.means)) / torch.tensor(
            self.scales
        )

    def _probabilities(self, graphs: Graphs) -> np.ndarray:
        adjacency = graphs.row_starts, graphs.columns
        compute = partial(return_probabilities, *adjacency, self.steps, graphs.reading)
        return self.once(graphs, self.steps, compute)
