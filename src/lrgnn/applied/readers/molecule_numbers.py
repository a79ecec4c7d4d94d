"""RDKit's fingerprints, descriptors and scaffolds. No torch, so that workers start at once."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from lrgnn.applied.readers import chemistry
from lrgnn.applied.readers.chemistry import canonical_molecule
from lrgnn.core.errors import UserError

MORGAN, ROLES = 2048, 1024  # columns
# Their cost grows with the cube of the atoms, or with the number of paths.
_SLOW = "Ipc", "AvgIpc", "BCUT2D_", "BalabanJ", "BertzCT", "qed", "SPS", "FpDensity"


def count_fingerprint(smiles: str, ring_stereo: bool = False) -> np.ndarray:
    """Morgan's counts within two bonds: of the atoms, and then of their roles, such as donor."""
    with chemistry.rdkit()[1]():
        molecule = canonical_molecule(smiles)
    counts = [each.GetCountFingerprintAsNumPy(molecule) for each in _generators()]
    if ring_stereo and "@" in smiles:  # Morgan's chirality misses cis and trans across a ring.
        for label in _ring_stereo_labels(molecule):
            counts[0][-1 - "rs".index(label)] += 1
    return np.concatenate(counts).clip(max=255).astype(np.uint8)


def _ring_stereo_labels(molecule: Any) -> list[str]:
    """The r or s of each centre that is only one relative to another."""
    from rdkit.Chem.rdCIPLabeler import AssignCIPLabels

    atoms = [a for a in molecule.GetAtoms() if a.GetChiralTag() and not a.HasProp("_CIPCode")]
    with suppress(RuntimeError), chemistry.rdkit()[1]():  # It gives up on some cages.
        if atoms:
            AssignCIPLabels(molecule, [a.GetIdx() for a in atoms], maxRecursiveIterations=100_000)
    labels = (atom.GetPropsAsDict(True, True).get("_CIPCode", "").lower() for atom in atoms)
    return [label for label in labels if label in ("r", "s")]


@cache
def _generators() -> tuple[Any, Any]:
    from rdkit.Chem import rdFingerprintGenerator as generators

    roles = generators.GetMorganFeatureAtomInvGen()
    return (
        generators.GetMorganGenerator(2, fpSize=MORGAN, includeChirality=True),
        generators.GetMorganGenerator(2, fpSize=ROLES, atomInvariantsGenerator=roles),
    )


def descriptor_names() -> tuple[str, ...]:
    return tuple(name for name in _descriptors() if not name.startswith(_SLOW))


def describe(smiles: str, names: tuple[str, ...]) -> np.ndarray:
    """NaN for one that RDKit cannot give."""
    functions, values = _descriptors(), np.full(len(names), np.nan)
    if unknown := set(names) - functions.keys():
        raise UserError(f"The model needs the descriptor {min(unknown)}, which this RDKit lacks.")
    with chemistry.rdkit()[1](), np.errstate(all="ignore"):
        molecule = canonical_molecule(smiles)
        for place, name in enumerate(names):
            try:
                values[place] = functions[name](molecule)
            except (ArithmeticError, ValueError, RuntimeError, IndexError):
                continue
        return values.astype(np.float32)


@cache
def _descriptors() -> dict[str, Any]:
    chemistry.rdkit()
    from rdkit.Chem import Descriptors

    return dict(Descriptors.descList)


def scaffold_of(smiles: str) -> str:
    chem, quiet = chemistry.rdkit()
    with quiet():
        return chemistry.scaffold_smiles(chem.MolFromSmiles(smiles))
