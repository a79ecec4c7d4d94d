"""A graph once for each of its nodes, with that node taken out of play."""

from dataclasses import replace

import numpy as np

from lrgnn.applied.readers import chemistry
from lrgnn.applied.readers.chemistry import Molecule, parse
from lrgnn.applied.readers.molecules import join_molecules
from lrgnn.data.graphs import Graphs, Indices, Labels


def occluded(graphs: Graphs, number: int, nodes: Indices) -> tuple[Graphs | None, Indices]:
    """The variants, and the nodes that have one. An atom becomes a wildcard; other nodes go."""
    if graphs.smiles:
        read = [_with_wildcard(graphs.smiles[number], node) for node in nodes.tolist()]
        kept = [each for each in read if isinstance(each, Molecule)]
        nodes = nodes[[isinstance(each, Molecule) for each in read]]
        variants = join_molecules("", kept, Labels.none(len(kept))) if kept else None
    else:
        nodes = nodes if graphs.sizes[number] > 1 else nodes[:0]
        variants = _without_each(graphs, number, nodes) if len(nodes) else None
    if variants and graphs.example_features:
        own = graphs.example_features[np.full(len(nodes), number)]
        variants = replace(variants, example_features=own)
    return variants, nodes


def _with_wildcard(smiles: str, index: int) -> Molecule | str:
    chem, quiet = chemistry.rdkit()
    with quiet():
        molecule = chem.MolFromSmiles(smiles)
        atom = molecule.GetAtomWithIdx(index)
        for clear in (
            atom.SetAtomicNum,
            atom.SetFormalCharge,
            atom.SetIsotope,
            atom.SetNumExplicitHs,
        ):
            clear(0)
        atom.SetNoImplicit(True)
        return parse(chem.MolToSmiles(molecule))


def own_edges(graphs: Graphs, number: int) -> tuple[Indices, Indices]:
    """One graph's edges in both directions, [2, edges] from its first node; and their entries."""
    first, end = graphs.node_starts[number : number + 2]
    entries = np.arange(graphs.row_starts[first], graphs.row_starts[end])
    rows = np.arange(end - first).repeat(np.diff(graphs.row_starts[first : end + 1]))
    edges = np.stack([graphs.columns[entries] - first, rows])
    return edges[:, edges[0] != edges[1]], entries[edges[0] != edges[1]]


def _without_each(graphs: Graphs, number: int, gone: Indices) -> Graphs:
    (edges, entries), size = own_edges(graphs, number), graphs.sizes[number]
    if graphs.entry_listed is not None:  # The variants keep the edges' directions.
        edges, entries = (
            edges[:, graphs.entry_listed[entries]],
            entries[graphs.entry_listed[entries]],
        )
    variants, kept = np.nonzero((edges[0] != gone[:, None]) & (edges[1] != gone[:, None]))
    left = edges[:, kept] - (edges[:, kept] > gone[variants]) + variants * (size - 1)
    nodes = graphs.node_starts[number] + np.nonzero(np.arange(size) != gone[:, None])[1]
    without = Graphs.from_edges(
        "",
        np.full(len(gone), size - 1),
        left,
        Labels.none(len(gone)),
        graphs.node_features[nodes],
        graphs.entry_features and graphs.entry_features[entries[kept]],
        None if graphs.entry_weights is None else graphs.entry_weights[entries[kept]],
    )
    return replace(without, loops=None if graphs.loops is None else graphs.loops[nodes])
