"""Molecules from SMILES, with the nine atom and three bond features that OGB numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.core.errors import UserError
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.readers.labelled_rows import LabelledRows
from lrgnn.options.settings import DatasetConfig

MAX_CHARACTERS = 5_000
_HYBRIDISATIONS = {name: n for n, name in enumerate(["SP", "SP2", "SP3", "SP3D", "SP3D2"])}
_BONDS = {name: n for n, name in enumerate(["SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"])}


@dataclass(frozen=True, eq=False)
class Molecule:
    atoms: np.ndarray  # [atoms, 9]
    bonds: np.ndarray  # [bonds, 2 atoms + 3]
    scaffold: str | None  # if asked for


def read_molecules(config: DatasetConfig) -> Graphs:
    return LabelledRows(config).read(
        partial(parse, scaffold=config.split == "scaffold"), join_molecules
    )


def parse(smiles: str, scaffold: bool = False) -> Molecule | str:
    """The molecule, or why there is none."""
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol
    except ImportError:
        raise UserError("Molecules need RDKit: pip install '.[chem]' in the checkout.") from None
    if not (smiles := smiles.strip()):
        return "the SMILES is empty"
    if len(smiles) > MAX_CHARACTERS:
        return f"the SMILES is longer than {MAX_CHARACTERS:,} characters"
    # RDKit would read as far as either, and drop the rest. " |" starts CXSMILES' annotations.
    if not smiles.isascii() or len(smiles.partition(" |")[0].split()) > 1:
        return "the SMILES has a space or a non-ASCII character inside"
    with rdBase.BlockLogs():
        if (molecule := Chem.MolFromSmiles(smiles)) is None:
            if (raw := Chem.MolFromSmiles(smiles, sanitize=False)) is None:
                return "the SMILES is not valid: check its rings, brackets and symbols"
            problems = [problem.Message() for problem in Chem.DetectChemistryProblems(raw)]
            return "the SMILES is not a valid molecule: " + "; ".join(problems)
        if "@" in smiles:  # A chiral tag depends on the order in which the atoms were written.
            molecule = Chem.MolFromSmiles(Chem.MolToSmiles(molecule)) or molecule
        core = Chem.MolToSmiles(GetScaffoldForMol(molecule), False) if scaffold else None
    atoms = [_atom(molecule.GetAtomWithIdx(index)) for index in range(molecule.GetNumAtoms())]
    bonds = [_bond(molecule.GetBondWithIdx(index)) for index in range(molecule.GetNumBonds())]
    return Molecule(np.array(atoms, np.int16), np.array(bonds, np.int16).reshape(-1, 5), core)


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
