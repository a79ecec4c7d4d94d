"""The earlier versions of the rules in core/rules.py."""

import numpy as np

_ADDED_IN = {
    2: (
        *("canonical_atoms", "double_precision", "narrow_columns_scaled"),
        *("positive_by_meaning", "edge_weights", "masks"),
    ),
    3: ("salts_with_parent", "ring_stereo", "maxpool_sees_edges", "distinct_paths"),
    4: (
        *("isomers_with_parent", "gaps_and_limits", "rich_cells", "checks"),
        *("repeated_edges", "walks_avoid_hubs", "copies_together", "distinct_rings"),
    ),
    5: (
        *("no_guesses", "loop_attributes", "tu_alike", "isomorphic_copies"),
        *("stratified_groups", "official_metrics", "bounded_batches", "muon_by_role"),
    ),
}


def lacking_rules(reading: int) -> list[str]:
    return [rule for version, rules in _ADDED_IN.items() if version > reading for rule in rules]


def unlike_paths(random: np.random.Generator, spine: int, count: int) -> tuple[np.ndarray, ...]:
    """The sizes and parents of the trees in `dataset=paths`, before they all differed."""
    lengths = spine + random.integers(4, size=count)
    places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    inner = random.integers(1, spine - 1, size=len(places))
    return lengths, np.where(places < spine, places - 1, inner)
