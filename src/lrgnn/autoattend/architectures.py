"""AutoAttend's architectures from outside: saved or published ones."""

from collections.abc import Mapping
from typing import Any

from lrgnn.autoattend.space import ADD, ATTEND, POOLS, AutoAttendSpace
from lrgnn.config.builtins import PUBLISHED
from lrgnn.config.settings import MAX_LAYERS
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture

NAMES = [name for pool in POOLS for name in PUBLISHED.get(pool, {})]  # for a message


def from_name(source: str) -> tuple[AutoAttendSpace, Architecture] | None:
    for pool in POOLS:
        if listing := PUBLISHED.get(pool, {}).get(source.lower().replace("-", "_")):
            return from_layers(pool, listing)
    return None


def from_description(saved: Mapping[str, Any], origin: str) -> tuple[AutoAttendSpace, Architecture]:
    match saved:
        case {"pool": str(pool), "depth": int(layers), "decisions": dict(choices)}:
            if pool in POOLS and 1 <= layers <= MAX_LAYERS:
                space = AutoAttendSpace(pool, layers)
                return space, space.checked(choices, origin)
    pools = ", ".join(POOLS)
    raise UserError(f"{origin} needs decisions, a pool of {pools}, and a depth up to {MAX_LAYERS}.")


def from_layers(pool: str, listing: str) -> tuple[AutoAttendSpace, Architecture]:
    """An architecture of AutoAttend, written as in conf/published.yaml."""
    lines, choices = [line.split() for line in listing.split(";")], {}
    for index, words in enumerate(lines, start=1):
        kind, *sides = (ADD, "addend") if len(words) == 3 else (ATTEND, "key", "value")
        for decision, option in zip(
            ["type", "stem", "source", *sides], [kind, *words], strict=True
        ):
            choices[f"layer{index}_{decision}"] = option
    space = AutoAttendSpace(pool, len(lines))
    return space, space.checked(choices, "The listing")
