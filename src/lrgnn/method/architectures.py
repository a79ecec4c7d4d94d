"""LRGNN's architectures from outside: saved, published, hand-made, or the authors' genotypes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from pydantic import TypeAdapter, ValidationError

from lrgnn.config.builtins import PUBLISHED, builtins
from lrgnn.config.schema import check_shape
from lrgnn.config.settings import VariantConfig
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture
from lrgnn.core.specs import Spec
from lrgnn.method.space import OFF, ON, READOUT, SCHEMES, LrgnnSpace, make_space

NAMES = [*PUBLISHED["lrgnn"], *(f"{scheme}8" for scheme in SCHEMES)]  # for a message
_GENOTYPE_CONNECTIONS = {"identity": ON, "zero": OFF}
_GENOTYPE_READOUTS = {
    "global_mean": "gmean",
    "global_max": "gmax",
    "global_sum": "gsum",
    "global_sort": "gsort",
    "global_att": "gatt",
    "set2set": "set2set",
    "mean_max": "mema",
}


def from_name(source: str) -> tuple[LrgnnSpace, Architecture] | None:
    name = source.lower().replace("-", "_")
    if listing := PUBLISHED["lrgnn"].get(name):
        return from_listing(listing)
    if scheme := re.fullmatch(rf"({'|'.join(SCHEMES)})(\d{{1,4}})", name):
        space = _space("full", int(scheme[2]), 1, source)
        return space, space.hand_made(scheme[1])
    return _from_genotype(source) if "||" in source else None


def from_description(saved: Mapping[str, Any], origin: str) -> tuple[LrgnnSpace, Architecture]:
    match saved:
        case {"variant": variant, "ops": int(ops), "cells": int(cells), "decisions": dict(choices)}:
            kinds = {re.sub(r".*node\d+_", "", name) for name in choices}
            space = _space(variant, ops, cells, origin, saved.get("classes", {}), [*kinds])
            space = space if READOUT in choices else space.without_readout()
            return space, space.checked(choices, origin)
    raise UserError(f"{origin} is not an architecture: it needs variant, ops, cells and decisions.")


def from_listing(listing: str) -> tuple[LrgnnSpace, Architecture]:
    """A Full architecture with GCN and GSUM, written as in conf/published.yaml."""
    lines = [line.split() for line in listing.split(";")]
    space = make_space("full", len(lines) - 1, 1)
    choices = {READOUT: "gsum"}
    for node, (merge, *sources) in zip(space.cells[0], lines, strict=True):
        for source, name in enumerate(node.connections):
            choices[name] = ON if str(source) in sources else OFF
        choices[node.merge] = merge
        if node.aggregator:
            choices[node.aggregator] = "gcn"
    return space, space.checked(choices, "The listing")


def _from_genotype(genotype: str) -> tuple[LrgnnSpace, Architecture]:
    words = [word.strip().lower() for word in genotype.split("||") if word.strip()]
    for word in words:
        known = [
            *builtins("aggregator"),
            *_GENOTYPE_CONNECTIONS,
            *builtins("merge"),
            *_GENOTYPE_READOUTS,
        ]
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
    space = _space("full" if cells == 1 else "diverse", ops, cells, "The genotype")
    names = list(_genotype_order(space))
    if len(words) != len(names):
        raise UserError(f"The genotype has {len(words)} parts; {space.label} has {len(names)}.")
    options = [(_GENOTYPE_CONNECTIONS | _GENOTYPE_READOUTS).get(word, word) for word in words]
    return space, space.checked(dict(zip(names, options, strict=True)), "The genotype")


def _genotype_order(space: LrgnnSpace) -> Iterator[str]:
    for kind in "aggregator", "connection", "merge", "readout":
        yield from (decision.name for decision in space.decisions if decision.kind == kind)


def _space(
    variant: Any,
    ops: int,
    cells: int,
    origin: str,
    classes: Any = None,
    further: Sequence[str] = (),
) -> LrgnnSpace:
    try:
        variant = VariantConfig.model_validate(variant)
        classes = TypeAdapter(dict[str, dict[str, Spec]]).validate_python(classes or {})
        check_shape(variant.name, ops, cells)
    except ValidationError:
        known = ", ".join(builtins("variant"))
        raise UserError(
            f"{origin}: the variant must be one of {known}, and classes a map."
        ) from None
    except ValueError as error:
        raise UserError(f"{origin}: {error}.") from None
    return make_space(variant, ops, cells, classes=classes, further=further)
