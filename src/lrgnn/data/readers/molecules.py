"""Molecules from SMILES, with the nine atom and three bond features that OGB numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.readers import chemistry
from lrgnn.data.readers.labelled_rows import Examples, open_table, read_labelled
from lrgnn.data.readers.pyg_fields import Fields, UnreadableError, read_fields
from lrgnn.options.settings import DatasetConfig

MAX_CHARACTERS = 5_000
_REWRITES = 3
_HYBRIDISATIONS = {name: n for n, name in enumerate(["SP", "SP2", "SP3", "SP3D", "SP3D2"])}
_BONDS = {name: n for n, name in enumerate(["SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"])}


@dataclass(frozen=True, eq=False)
class Molecule:
    atoms: np.ndarray  # [atoms, 9]
    bonds: np.ndarray  # [bonds, 2 atoms + 3]
    scaffold: str | None  # if asked for


def read_molecules(config: DatasetConfig, frame: pd.DataFrame | None = None) -> Graphs:
    reader = partial(parse, scaffold=config.split == "scaffold", canonical=config.reading > 1)
    return read_labelled(Examples(open_table(config, frame), reader, join_molecules), config)


def parse(smiles: str, scaffold: bool = False, canonical: bool = True) -> Molecule | str:
    """The molecule, or why there is none. However it was written, the arrays are the same."""
    chem, quiet = chemistry.rdkit()
    if not (smiles := smiles.strip()):
        return "the SMILES is empty"
    if len(smiles) > MAX_CHARACTERS:
        return f"the SMILES is longer than {MAX_CHARACTERS:,} characters"
    # RDKit would read as far as either, and drop the rest. " |" starts CXSMILES' annotations.
    if not smiles.isascii() or len(smiles.partition(" |")[0].split()) > 1:
        return "the SMILES has a space or a non-ASCII character inside"
    with quiet():
        if (molecule := chem.MolFromSmiles(smiles)) is None:
            if (raw := chem.MolFromSmiles(smiles, sanitize=False)) is None:
                return "the SMILES is not valid: check its rings, brackets and symbols"
            problems = [problem.Message() for problem in chem.DetectChemistryProblems(raw)]
            return "the SMILES is not a valid molecule: " + "; ".join(problems)
        if canonical:
            molecule = _rewritten(molecule, smiles)
        elif "@" in smiles:
            molecule = chem.MolFromSmiles(chem.MolToSmiles(molecule)) or molecule
        core = chemistry.scaffold(molecule) if scaffold else None
    atoms = [_atom(molecule.GetAtomWithIdx(index)) for index in range(molecule.GetNumAtoms())]
    bonds = [_bond(molecule.GetBondWithIdx(index)) for index in range(molecule.GetNumBonds())]
    return Molecule(np.array(atoms, np.int16), np.array(bonds, np.int16).reshape(-1, 5), core)


def _rewritten(molecule: Any, smiles: str) -> Any:
    """From its canonical SMILES: chiral tags, and ties in pooling, follow the atoms' order."""
    chem = chemistry.rdkit()[0]
    if ":" in smiles:  # Atom maps would steer the canonical order.
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
    for _ in range(_REWRITES):  # With stereo centres in rings, once is not always enough.
        if (again := chem.MolToSmiles(molecule)) == smiles:
            break
        smiles, molecule = again, chem.MolFromSmiles(again) or molecule
        if "@" not in again:
            break
    return molecule


def fields_of(item: Any) -> Fields:
    """A PyG graph for a model of molecules, which reads atoms as OGB numbers them."""
    if not isinstance(getattr(item, "smiles", None), str):
        fields = read_fields(item)
        if fields.x is not None and is_numbered_by_pyg(fields.x):
            raise UnreadableError("its atoms are numbered as by PyG's from_smiles. Give its SMILES")
        return fields
    if isinstance(molecule := parse(item.smiles), str):
        raise UnreadableError(molecule)
    return Fields(
        len(molecule.atoms),
        molecule.bonds[:, :2].T.astype(int),
        molecule.atoms,
        molecule.bonds[:, 2:],
        None,
    )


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
    scaffolds = np.array([molecule.scaffold for molecule in molecules], object)
    groups = None if scaffolds[0] is None else pd.factorize(scaffolds)[0]
    return replace(graphs, notes=(), groups=groups)


def _atom(atom: Any) -> tuple[int, ...]:
    return (
        atom.GetAtomicNum() - 1,
        int(atom.GetChiralTag()),
        atom.GetTotalDegree(),
        atom.GetFormalCharge() + 5,
        atom.GetTotalNumHs(),
        atom.GetNumRadicalElectrons(),
        _HYBRIDISATIONS.get(atom.GetHybridization().name, len(_HYBRIDISATIONS)),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def _bond(bond: Any) -> tuple[int, ...]:
    stereo = int(bond.GetStereo())  # RDKit has "any" second, and OGB last
    return (
        bond.GetBeginAtomIdx(),
        bond.GetEndAtomIdx(),
        _BONDS.get(bond.GetBondType().name, len(_BONDS)),
        5 if stereo == 1 else max(0, stereo - 1),
        bond.GetIsConjugated(),
    )
