"""Tables of molecules as graphs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.applied.readers.chemistry import Molecule, parse
from lrgnn.applied.readers.labelled_rows import Examples, open_table, read_labelled
from lrgnn.applied.readers.scaffolds import scaffold_keys
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.parallel import map_items
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.groups import hashed
from lrgnn.data.readers.pyg_fields import Fields, UnreadableError, read_fields


def read_molecules(config: DatasetConfig, frame: pd.DataFrame | None = None) -> Graphs:
    reader = partial(parse, scaffold=config.split == "scaffold", parent=True, rules=config.rules)
    table = open_table(config, frame)
    return read_labelled(Examples(table, reader, join_molecules, in_workers=True), config)


def with_parents(graphs: Graphs, smiles: Sequence[Any], config: DatasetConfig) -> Graphs:
    """Graphs that carry a SMILES are grouped as molecules are."""
    texts = [each.strip() if isinstance(each, str) else "" for each in smiles]
    if not (config.group and config.rules.isomorphic_copies and any(texts)):
        return graphs
    molecules = map_items(partial(parse, parent=True), texts, None)
    # One that cannot be read belongs with no other.
    parents = [f"#{n}" if isinstance(m, str) else m.parent for n, m in enumerate(molecules)]
    keys = hashed(parents).repeat(graphs.sizes if graphs.example == "node" else 1)
    return replace(graphs, keys=graphs.keys | {"parent": keys})


def fields_of(item: Any) -> Fields:
    """A PyG graph for a model of molecules, which reads atoms as OGB numbers them."""
    if not isinstance(getattr(item, "smiles", None), str):
        fields = read_fields(item)
        if fields.x is not None and is_numbered_by_pyg(fields.x):
            raise UnreadableError("its atoms are numbered as by PyG's from_smiles. Give its SMILES")
        return fields
    if isinstance(molecule := parse(item.smiles), str):
        raise UnreadableError(molecule)
    ends, bonds = molecule.bonds[:, :2].T.astype(int), molecule.bonds[:, 2:]
    return Fields(len(molecule.atoms), ends, molecule.atoms, bonds, None)


def is_numbered_by_pyg(atoms: np.ndarray) -> bool:
    """Its codes for sp2 and sp3 are OGB's for sp3d and sp3d2, which need more neighbours."""
    if atoms.shape[1] != 9:
        return False
    return bool(np.mean(np.isin(atoms[:, 6], (3, 4)) & (atoms[:, 2] <= 4)) > 0.5)


def join_molecules(name: str, molecules: Sequence[Molecule], labels: Labels) -> Graphs:
    sizes = np.array([len(molecule.atoms) for molecule in molecules])
    atoms = np.concatenate([molecule.atoms for molecule in molecules])
    bonds = np.concatenate([molecule.bonds for molecule in molecules])
    starts = (sizes.cumsum() - sizes).repeat([len(molecule.bonds) for molecule in molecules])
    features = Features.of(len(atoms), atoms), Features.of(len(bonds), bonds[:, 2:])
    graphs = Graphs.from_edges(name, sizes, bonds[:, :2].T + starts, labels, *features)
    kinds = [kind for kind in ("scaffold", "parent") if getattr(molecules[0], kind) is not None]
    keys = {kind: hashed(getattr(each, kind) for each in molecules) for kind in kinds}
    smiles = [each.smiles for each in molecules]
    return replace(
        graphs.with_source(one_way=0), keys=keys, keys_in_split=scaffold_keys, smiles=smiles
    )
