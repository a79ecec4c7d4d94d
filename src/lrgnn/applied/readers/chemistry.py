"""From a SMILES to its atoms, bonds, parent and scaffold, by RDKit, which is an extra.

It needs no torch, so the workers that parse a large table start at once.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lrgnn.core.errors import UserError
from lrgnn.core.rules import Rules

_TODAY = Rules()
MAX_CHARACTERS = 5_000
NO_STRUCTURE = "(unreadable structure)"  # in the place of the SMILES of a record in an SD file
_REWRITES = 3
_HYBRIDISATIONS = "SP", "SP2", "SP3", "SP3D", "SP3D2"
_BONDS = "SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"
_STEREO = np.array([0, 5, *range(1, 15)])  # RDKit has "any" second, and OGB last.
_ATOM_OFFSETS = np.array([-1, 0, 0, 5, 0, 0, 0, 0, 0], np.int16)
_OWN_SCAFFOLD_FROM = 100  # atoms. RDKit's takes time in their cube.


@dataclass(frozen=True, eq=False)
class Molecule:
    atoms: np.ndarray  # [atoms, 9]
    bonds: np.ndarray  # [bonds, 2 atoms + 3]
    scaffold: str | None  # if asked for
    smiles: str
    parent: str | None = None  # if asked for


def parse(
    smiles: str, scaffold: bool = False, parent: bool = False, rules: Rules = _TODAY
) -> Molecule | str:
    """The molecule, or why there is none. However it was written, the arrays are the same."""
    chem, quiet = rdkit()
    if not (smiles := smiles.strip()):
        return "the SMILES is empty"
    if smiles == NO_STRUCTURE:
        return "the record's structure block cannot be read"
    if smiles.replace("->", "").count(">") > 1:
        return "the SMILES is a reaction, and a model takes one molecule"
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
        if rules.canonical_atoms:
            molecule = _rewritten(molecule, smiles)
        elif "@" in smiles:
            molecule = chem.MolFromSmiles(chem.MolToSmiles(molecule)) or molecule
        core = scaffold_smiles(molecule) if scaffold else None
        base = parent_smiles(molecule) if parent and rules.salts_with_parent else None
        if base and rules.isomers_with_parent and (whole := chem.MolFromSmiles(base)):
            # The first block of an InChIKey is the same for tautomers and stereoisomers.
            base = chem.MolToInchiKey(whole).partition("-")[0] or base
    return Molecule(_atoms(molecule), _bonds(molecule), core, smiles, base)


def canonical_molecule(smiles: str) -> Any:
    """RDKit's molecule, of a SMILES that `parse` has accepted."""
    return _rewritten(rdkit()[0].MolFromSmiles(smiles), smiles)


def _rewritten(molecule: Any, smiles: str) -> Any:
    """From its canonical SMILES: chiral tags, and ties in pooling, follow the atoms' order."""
    chem = rdkit()[0]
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


def _atoms(molecule: Any) -> np.ndarray:
    """A column at a time, which is twice as quick as an atom at a time."""
    atom = rdkit()[0].Atom
    atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
    reads = (
        *(atom.GetAtomicNum, atom.GetChiralTag, atom.GetTotalDegree, atom.GetFormalCharge),
        *(atom.GetTotalNumHs, atom.GetNumRadicalElectrons, atom.GetHybridization),
        *(atom.GetIsAromatic, atom.IsInRing),
    )
    columns = np.array([list(map(read, atoms)) for read in reads], np.int16)
    columns[6] = _numbering("HybridizationType", _HYBRIDISATIONS)[columns[6]]
    return columns.T + _ATOM_OFFSETS


def _bonds(molecule: Any) -> np.ndarray:
    bond = rdkit()[0].Bond
    bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
    reads = bond.GetBeginAtomIdx, bond.GetEndAtomIdx, bond.GetBondType, bond.GetStereo
    columns = np.array([list(map(r, bonds)) for r in (*reads, bond.GetIsConjugated)], np.int16)
    columns[2] = _numbering("BondType", _BONDS)[columns[2]]
    columns[3] = _STEREO[columns[3]]
    return columns.T


@cache
def _numbering(enumeration: str, names: tuple[str, ...]) -> np.ndarray:
    """From RDKit's numbers to places in `names`; any other comes after them."""
    known = getattr(rdkit()[0], enumeration).values
    found = (known[n].name if n in known else None for n in range(max(known) + 1))
    return np.array([names.index(name) if name in names else len(names) for name in found])


@cache
def rdkit() -> tuple[Any, Any]:
    """Its `Chem`, and a context that keeps it from writing to the terminal."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise UserError("Molecules need RDKit: pip install '.[chem]' in the checkout.") from None
    return Chem, rdBase.BlockLogs


def parent_smiles(molecule: Any) -> str:
    """The SMILES of its largest part without charges, which its salts and solvates share."""
    from rdkit.Chem.MolStandardize.rdMolStandardize import Uncharger

    chem = rdkit()[0]
    if "." in (smiles := chem.MolToSmiles(molecule)):
        parts = chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)

        def rank(part: Any) -> tuple[bool, int, str]:  # An organic part beats a sulfate.
            has_carbon = any(atom.GetAtomicNum() == 6 for atom in part.GetAtoms())
            return has_carbon, part.GetNumHeavyAtoms(), chem.MolToSmiles(part)

        smiles = max(map(rank, parts))[2]
    if ("+" in smiles or "-]" in smiles) and (charged := chem.MolFromSmiles(smiles)):
        return chem.MolToSmiles(Uncharger().uncharge(charged))
    return smiles


def scaffold_smiles(molecule: Any) -> str:
    """Bemis and Murcko's: the rings, the chains between them, and what is doubly bound to these."""
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    large = molecule.GetNumAtoms() >= _OWN_SCAFFOLD_FROM
    return rdkit()[0].MolToSmiles(
        _pruned(molecule) if large else GetScaffoldForMol(molecule), False
    )


def _pruned(molecule: Any) -> Any:
    chem, count = rdkit()[0], molecule.GetNumAtoms()
    atoms = [molecule.GetAtomWithIdx(index) for index in range(count)]
    core = {
        index: {other.GetIdx() for other in atom.GetNeighbors()} for index, atom in enumerate(atoms)
    }
    ends = [index for index, others in core.items() if len(others) < 2]
    while ends:
        for other in core.pop(end := ends.pop()):
            core[other].discard(end)
            if len(core[other]) == 1:
                ends.append(other)
    pruned = chem.RWMol(molecule)
    pruned.BeginBatchEdit()
    for index in set(range(count)) - core.keys():
        bonds = [bond for bond in atoms[index].GetBonds() if bond.GetOtherAtomIdx(index) in core]
        if any(bond.GetBondType() == chem.BondType.DOUBLE for bond in bonds):
            continue
        pruned.RemoveAtom(index)
        for holder in (pruned.GetAtomWithIdx(bond.GetOtherAtomIdx(index)) for bond in bonds):
            if holder.GetIsAromatic() and (
                holder.GetAtomicNum() != 6 or holder.GetFormalCharge() == 1
            ):
                holder.SetNumExplicitHs(1)
            elif holder.GetNoImplicit() or holder.GetChiralTag():
                holder.SetNoImplicit(False)
                holder.SetNumExplicitHs(0)
                holder.SetChiralTag(chem.ChiralType.CHI_UNSPECIFIED)
    pruned.CommitBatchEdit()
    pruned.ClearComputedProps()
    pruned.UpdatePropertyCache(strict=False)
    chem.FastFindRings(pruned)
    return pruned
