"""How data is read and split. A stored run or model must see its data as it did when it was made.

It records the version of the rules as `reading`, and formats/readings.py has the earlier versions.
"""

from dataclasses import dataclass

READING = 5  # the present version


@dataclass(frozen=True)
class Rules:
    """Each holds today."""

    # Molecules
    canonical_atoms: bool = True  # in one order, however the SMILES was written
    salts_with_parent: bool = True
    isomers_with_parent: bool = True
    ring_stereo: bool = True  # Fingerprints know cis from trans in rings.
    # Values
    double_precision: bool = True  # where single would blur a column
    narrow_columns_scaled: bool = True
    gaps_and_limits: bool = True  # Missing values get a flag, and far ones are cut off.
    rich_cells: bool = True  # Lists, per cent and hexadecimal numbers are read.
    checks: bool = True  # for ids, units, and the marks of missing labels
    positive_by_meaning: bool = True  # The positive class is not just the later one by name.
    no_guesses: bool = True  # about ids, whole numbers as targets, and the class -1
    # Edges
    edge_weights: bool = True
    repeated_edges: bool = True  # Parallel edges and self-loops count.
    loop_attributes: bool = True
    tu_alike: bool = True  # A TU dataset is the same by its path as by its name.
    maxpool_sees_edges: bool = True
    walks_avoid_hubs: bool = True
    # Splits
    masks: bool = True  # A Data's masks, and a benchmark's own parts and metric, are used.
    copies_together: bool = True
    isomorphic_copies: bool = True  # and not all that the Weisfeiler-Lehman test confuses
    stratified_groups: bool = True
    official_metrics: bool = True  # of benchmarks on nodes
    # Training
    bounded_batches: bool = True
    muon_by_role: bool = True
    # Generated data
    distinct_paths: bool = True
    distinct_rings: bool = True


def rules_of(reading: int) -> Rules:
    if reading == READING:
        return Rules()
    from lrgnn.formats.readings import lacking_rules

    return Rules(**dict.fromkeys(lacking_rules(reading), False))
