"""A built-in dataset that needs a chosen depth."""

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.targets import class_labels

_MAX_HOPS, _MAX_GRAPHS = 128, 100_000
_MAX_LEAVES = 3


def generate_paths(config: object, hops: int, graphs: int) -> Graphs:
    """Two paths of 2 x `hops` edges, with a few leaves. Two of the four ends are A, and two B.

    The class says whether the A's are on one path. Only a node that hears both ends of its path
    can tell, and that takes `hops` rounds of messages.
    """
    for key, value, least, most in (
        ("hops", hops, 1, _MAX_HOPS),
        ("graphs", graphs, 20, _MAX_GRAPHS),
    ):
        if type(value) is not int or not least <= value <= most:
            raise UserError(f"dataset.{key}={value}: it must be from {least} to {most:,}.")
    random, spine = np.random.default_rng(0), 2 * hops + 1
    together = np.arange(graphs) % 2 == 0
    lengths = spine + random.integers(_MAX_LEAVES + 1, size=2 * graphs)
    firsts = lengths.cumsum() - lengths

    # Each node but a path's first hangs on the one before it, or as a leaf on an inner node.
    nodes, own_first = np.arange(lengths.sum()), firsts.repeat(lengths)
    inner = own_first + random.integers(1, spine - 1, size=len(nodes))
    edges = np.stack([nodes, np.where(nodes - own_first < spine, nodes - 1, inner)])
    edges = np.delete(edges, firsts, axis=1)

    marks = np.zeros(len(nodes), np.int64)
    ends = np.stack([firsts, firsts + spine - 1], axis=1).reshape(graphs, 4)
    marks[ends] = np.where(together[:, None], [1, 1, 2, 2], [1, 2, 1, 2])
    return Graphs.from_edges(
        f"paths{hops}",
        lengths.reshape(graphs, 2).sum(axis=1),
        np.hstack([edges, edges[::-1]]),
        class_labels(np.where(together, "together", "apart")),
        Features.of(len(nodes), marks),
    )
