"""An architecture as the authors' code prints it: its options, joined by ||."""

from collections.abc import Iterator
from itertools import takewhile

from lrgnn.config.builtins import builtins
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture
from lrgnn.method.architectures import checked_space
from lrgnn.method.space import OFF, ON, LrgnnSpace

_CONNECTIONS = {"identity": ON, "zero": OFF}
_READOUTS = {
    "global_mean": "gmean",
    "global_max": "gmax",
    "global_sum": "gsum",
    "global_sort": "gsort",
    "global_att": "gatt",
    "set2set": "set2set",
    "mean_max": "mema",
}


def from_genotype(genotype: str) -> tuple[LrgnnSpace, Architecture]:
    words = [word.strip().lower() for word in genotype.split("||") if word.strip()]
    known = [*builtins("aggregator"), *_CONNECTIONS, *builtins("merge"), *_READOUTS]
    for word in words:
        if word not in known:
            raise UserError(f"The genotype has '{word}', which is none of {', '.join(known)}.")
    ops = len(list(takewhile(builtins("aggregator").__contains__, words)))
    merges = sum(word in builtins("merge") for word in words)
    if not 0 < ops < merges:
        raise UserError(
            f"The genotype starts with {ops} aggregators and has {merges} merges. It needs at "
            "least one aggregator, a merge for each, and one more merge for each cell."
        )
    cells = merges - ops
    space = checked_space("full" if cells == 1 else "diverse", ops, cells, "The genotype")
    names = list(_genotype_order(space))
    if len(words) != len(names):
        raise UserError(f"The genotype has {len(words)} parts; {space.label} has {len(names)}.")
    options = [(_CONNECTIONS | _READOUTS).get(word, word) for word in words]
    return space, space.checked(dict(zip(names, options, strict=True)), "The genotype")


def _genotype_order(space: LrgnnSpace) -> Iterator[str]:
    for kind in "aggregator", "connection", "merge", "readout":
        yield from (decision.name for decision in space.decisions if decision.kind == kind)
