"""LRGNN's architectures from outside: saved, published, hand-made, or the authors' genotypes."""

import re
from collections.abc import Mapping, Sequence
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


def from_name(source: str) -> tuple[LrgnnSpace, Architecture] | None:
    name = source.lower().replace("-", "_")
    if listing := PUBLISHED["lrgnn"].get(name):
        return from_listing(listing)
    if scheme := re.fullmatch(rf"({'|'.join(SCHEMES)})(\d{{1,4}})", name):
        space = checked_space("full", int(scheme[2]), 1, source)
        return space, space.hand_made(scheme[1])
    if "||" not in source:
        return None
    from lrgnn.method.genotypes import from_genotype

    return from_genotype(source)


def from_description(saved: Mapping[str, Any], origin: str) -> tuple[LrgnnSpace, Architecture]:
    match saved:
        case {"variant": variant, "ops": int(ops), "cells": int(cells), "decisions": dict(choices)}:
            kinds = {re.sub(r".*node\d+_", "", name) for name in choices}
            space = checked_space(variant, ops, cells, origin, saved.get("classes", {}), [*kinds])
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


def checked_space(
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
