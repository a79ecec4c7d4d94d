"""The built-in dataset, which only a deep network can learn."""

import numpy as np

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.targets import class_labels

_GRAPHS = 240
_RING_SIZES = range(16, 25)
_NEAR, _FAR = 5, 8


def generate_rings(config: object = None) -> Graphs:
    """Rings with two marked nodes, either 5 steps apart ("near") or at least 8 ("far").

    Within two hops no node sees both marks, so two layers find the same neighbourhoods in both
    classes, as with the two isomers of the paper's Figure 1. Three layers can tell them apart.
    """
    random = np.random.default_rng(0)
    # Each size comes once in each class, so that size says nothing.
    sizes = random.choice(_RING_SIZES, _GRAPHS // 2).repeat(2)
    near = np.arange(_GRAPHS) % 2 == 0
    distances = np.where(near, _NEAR, random.integers(_FAR, sizes // 2 + 1))
    starts = sizes.cumsum() - sizes
    nodes = np.arange(sizes.sum())
    following = nodes + 1
    following[starts + sizes - 1] = starts
    marked = np.isin(nodes, [starts, starts + distances]).astype(np.int64)
    edges = np.concatenate([[nodes, following], [following, nodes]], axis=1)
    labels = class_labels(np.where(near, "near", "far"))
    return Graphs.from_edges("rings", sizes, edges, labels, Features.of(len(nodes), marked))
