"""The built-in datasets, which only a network of some depth can learn."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from lrgnn.config.settings import DatasetConfig, TaskKind
from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.targets import Target, class_labels, make_labels

_MAX_HOPS, _MAX_GRAPHS = 128, 100_000
_MAX_LEAVES, _TREE_SIZE = 3, 40
_FURTHER = 3  # The marks of a far ring are at least so many steps further apart.
_RING_SIZES = 9  # how many different ones there are
_SYMMETRIES = 4  # So many ways to place the leaves can give the same graph.


def generate_rings(config: DatasetConfig | None = None, near: int = 5, graphs: int = 240) -> Graphs:
    """Rings with two marked nodes, either `near` steps apart, or at least three more.

    With fewer than `near` / 2 layers no node sees both marks, as with the two isomers of the
    paper's Figure 1. A few leaves at random places make every graph a different one. A leaf that
    lies between the marks hints at their distance, so a shallow network can still beat chance.
    """
    _check_range("near", near, 2, _MAX_HOPS)
    _check_range("graphs", graphs, 20, _MAX_GRAPHS)
    random, far = np.random.default_rng(0), near + _FURTHER
    # Each size comes once in each class, so that size says nothing.
    pairs = random.choice(range(2 * far, 2 * far + _RING_SIZES), math.ceil(graphs / 2))
    sizes, needed = pairs.repeat(2)[:graphs], _SYMMETRIES * np.bincount(pairs).max()
    leaves = next((n for n in range(2, far) if math.comb(2 * far, n) > needed), None)
    if leaves is None:
        raise UserError(f"There are not {graphs:,} different rings with dataset.near={near}.")
    is_near = np.arange(graphs) % 2 == 0
    distances = np.where(is_near, near, random.integers(far, sizes // 2 + 1))
    seen, edges, marks = set[frozenset[tuple[int, ...]]](), [], list[Indices]()
    first = 0
    for size, distance in zip(sizes.tolist(), distances.tolist(), strict=True):
        ring, holders = np.arange(size), np.arange(0)
        while config is None or config.rules.distinct_rings:
            holders = random.choice(size, leaves, replace=False)
            pattern = np.isin(ring, [0, distance]) + 2 * np.isin(ring, holders)
            ways = [*pattern.tolist()] * 2, [*pattern[::-1].tolist()] * 2
            turns = (tuple(way[step : step + size]) for way in ways for step in range(size))
            if (shape := frozenset(turns)) not in seen:
                seen.add(shape)
                break
        nodes = np.arange(size + len(holders))
        edges.append(first + np.stack([nodes, np.r_[(ring + 1) % size, holders]]))
        marks.append(np.isin(nodes, [0, distance]).astype(np.int64))
        first += len(nodes)
    links, marked = np.hstack(edges), np.concatenate(marks)
    parts = class_labels(np.where(is_near, "near", "far")), Features.of(len(marked), marked)
    sizes = np.array(list(map(len, marks)))
    return Graphs.from_edges("rings", sizes, np.hstack([links, links[::-1]]), *parts)


def generate_paths(config: DatasetConfig, hops: int, graphs: int) -> Graphs:
    """Two copies of a path of 2 x `hops` edges with a few branches. Two ends are A, and two B.

    The class says whether the A's are on the same path. Only a node that receives messages from
    both ends of its path can tell, which takes `hops` layers. Each end has an A in one copy and a
    B in the other, whatever the class, so no structural encoding gives the answer away.
    """
    _check_range("hops", hops, 1, _MAX_HOPS)
    _check_range("graphs", graphs, 20, _MAX_GRAPHS)
    random, spine = np.random.default_rng(0), 2 * hops + 1
    together = np.arange(graphs) % 2 == 0
    if not config.rules.distinct_paths:
        from lrgnn.formats.readings import unlike_paths

        lengths, parents = unlike_paths(random, spine, 2 * graphs)
        apart = [1, 2, 1, 2]
    else:
        trees = [tree for tree in _distinct_trees(random, spine, graphs) for _ in range(2)]
        lengths, parents = np.array(list(map(len, trees))), np.concatenate(trees)
        apart = [1, 2, 2, 1]
    nodes, firsts = np.arange(lengths.sum()), lengths.cumsum() - lengths
    edges = np.delete(np.stack([nodes, firsts.repeat(lengths) + parents]), firsts, axis=1)

    marks = np.zeros(len(nodes), np.int64)
    ends = np.stack([firsts, firsts + spine - 1], axis=1).reshape(graphs, 4)
    marks[ends] = np.where(together[:, None], [1, 1, 2, 2], apart)
    return Graphs.from_edges(
        f"paths{hops}",
        lengths.reshape(graphs, 2).sum(axis=1),
        np.hstack([edges, edges[::-1]]),
        class_labels(np.where(together, "together", "apart")),
        Features.of(len(nodes), marks),
    )


def generate_distances(config: DatasetConfig, hops: int, graphs: int) -> Graphs:
    """Long trees with one marked node. Each node's target is its distance from the mark.

    Distances above `hops` all count as `hops` + 1, so the answer needs exactly `hops` layers.
    """
    _check_range("hops", hops, 1, _TREE_SIZE // 4)
    _check_range("graphs", graphs, 20, _MAX_GRAPHS)
    random, nodes = np.random.default_rng(0), np.arange(graphs * _TREE_SIZE)
    children = nodes[nodes % _TREE_SIZE > 0]
    steps_back = np.minimum(random.integers(1, 4, len(children)), children % _TREE_SIZE)
    links = np.stack([children, children - steps_back])
    marked = nodes[::_TREE_SIZE] + random.integers(_TREE_SIZE, size=graphs)
    adjacency = coo_array((np.ones(len(children)), links.astype(np.int32)), [len(nodes)] * 2)
    distances = dijkstra(adjacency, directed=False, indices=marked, min_only=True)
    kind: TaskKind = "classification" if config.task == "auto" else config.task
    labels = make_labels({"distance": Target(np.minimum(distances, hops + 1))}, kind)
    marks = Features.of(len(nodes), np.isin(nodes, marked).astype(np.int64))
    sizes, both_ways = np.full(graphs, _TREE_SIZE), np.hstack([links, links[::-1]])
    trees = Graphs.from_edges(f"distances{hops}", sizes, both_ways, labels, marks)
    # Whole trees are tested, so that no neighbour's target gives a node's away.
    return replace(trees, example="node", keys={"tree": nodes // _TREE_SIZE})


def _check_range(key: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise UserError(f"dataset.{key}={value}: it must be from {least} to {most:,}.")


def _distinct_trees(random: np.random.Generator, spine: int, count: int) -> Iterator[list[int]]:
    """Each node's parent. The path comes first, and branches grow until the shape is a new one."""
    seen = set()
    for least in random.integers(_MAX_LEAVES + 1, size=count):
        parents = list(range(-1, spine - 1))
        while len(parents) < spine + least or (shape := _shape(parents, spine)) in seen:
            parent = int(random.integers(1, len(parents) - 1))
            parents.append(parent + (parent >= spine - 1))  # The ends stay ends.
        seen.add(shape)
        yield parents


def _shape(parents: list[int], spine: int) -> tuple[str, ...]:
    """The same for isomorphic trees: the branches along the path, as nested brackets."""
    children: list[list[str]] = [[] for _ in parents]
    for node in reversed(range(spine, len(parents))):
        children[parents[node]].append(f"({''.join(sorted(children[node]))})")
    branches = tuple("".join(sorted(each)) for each in children[:spine])
    return min(branches, branches[::-1])
