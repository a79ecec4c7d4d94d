"""The Weisfeiler-Lehman optimal-assignment kernel (Kriege, Giscard and Wilson, 2016)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from lrgnn.data.graphs import Graphs, Indices

MAX_GRAPHS = 12_000  # The matrix has graphs x graphs entries: 0.6 GB here, and it is copied.


def wl_colours(graphs: Graphs, iterations: int) -> Iterator[Indices]:
    """Each node's colour at the start and after each iteration, numbered from 0."""
    colours = graphs.node_labels
    yield colours
    random = np.random.default_rng(0)
    for _ in range(iterations):
        # A sum of random 64-bit numbers stands for the multiset of the neighbours' colours.
        own, heard = random.integers(2**64, size=(2, colours.max() + 1), dtype=np.uint64)
        sums = np.add.reduceat(heard[colours[graphs.columns]], graphs.row_starts[:-1])
        colours = np.unique(own[colours] + sums, return_inverse=True)[1]
        yield colours


def assignment_kernels(graphs: Graphs, iterations: int) -> Iterator[np.ndarray]:
    """The cosine-normalised histogram intersection of all colours up to each iteration from 0."""
    sizes = graphs.sizes
    owners = np.repeat(np.arange(len(graphs)), sizes)
    scale = (sizes**-0.5).astype(np.float32)
    total = np.zeros((len(graphs), len(graphs)), np.float32)
    for rounds, colours in enumerate(wl_colours(graphs, iterations), start=1):
        # min(a, b) counts the k for which both graphs have a k-th node of the colour.
        ordinals = pd.Series(colours).groupby([owners, colours]).cumcount().to_numpy()
        features = np.unique(colours * sizes.max() + ordinals, return_inverse=True)[1]
        has = sparse.csr_array((np.ones(graphs.nodes, np.float32), (owners, features)))
        total += (has @ has.T).toarray()
        yield total * np.outer(scale / rounds, scale)
