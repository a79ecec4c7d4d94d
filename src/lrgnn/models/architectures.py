"""Architectures in and out: saved files, the published ones, and the authors' genotype strings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from pydantic import TypeAdapter, ValidationError

from lrgnn.config.builtins import PUBLISHED, builtins
from lrgnn.config.schema import Config, check_shape
from lrgnn.config.settings import MAX_LAYERS, VariantConfig
from lrgnn.core.errors import UserError
from lrgnn.core.files import architecture_file, read_json
from lrgnn.core.space import Architecture
from lrgnn.core.specs import Spec, targets_in
from lrgnn.core.trust import Trust
from lrgnn.models.autoattend.space import ADD, ATTEND, POOLS, AutoAttendSpace
from lrgnn.models.lrgnn.space import OFF, ON, READOUT, SCHEMES, LrgnnSpace, make_space

InSpace = tuple[LrgnnSpace | AutoAttendSpace, Architecture]
_NO_TRUST = Trust()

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


def given_architecture(config: Config) -> InSpace | None:
    """What `architecture=` names, unless that is a draw from the learner's own space."""
    if not config.architecture or config.architecture.lower() == "random":
        return None
    return load_architecture(config.architecture, config.trusted)


def load_architecture(source: str, trust: Trust = _NO_TRUST) -> InSpace:
    """`source` is a published name, a scheme, a genotype, a saved file, or a run's folder."""
    name = source.lower().replace("-", "_")
    if listing := PUBLISHED["lrgnn"].get(name):
        return from_listing(listing)
    for pool in POOLS:
        if listing := PUBLISHED.get(pool, {}).get(name):
            return from_layers(pool, listing)
    if scheme := re.fullmatch(rf"({'|'.join(SCHEMES)})(\d{{1,4}})", name):
        space = _space("full", int(scheme[2]), 1, source)
        return space, space.hand_made(scheme[1])
    if "||" in source:
        return _from_genotype(source)
    if not (path := architecture_file(source)):
        raise UserError(
            f"There is no architecture {source}. Give a saved architecture.json, a genotype, "
            f"random, one of {', '.join(name for each in PUBLISHED.values() for name in each)}, "
            f"or one of {', '.join(SCHEMES)} with a depth."
        )
    return from_description(read_json(path), str(path), trust)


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


def from_description(saved: Mapping[str, Any], origin: str, trust: Trust = _NO_TRUST) -> InSpace:
    trust.check(targets_in(saved), origin)
    match saved:
        case {"pool": str(pool), "depth": int(layers), "decisions": dict(choices)}:
            if pool not in POOLS or not 1 <= layers <= MAX_LAYERS:
                pools = ", ".join(POOLS)
                raise UserError(
                    f"{origin} needs a pool of {pools}, and a depth up to {MAX_LAYERS}."
                )
            chain = AutoAttendSpace(pool, layers)
            return chain, chain.checked(choices, origin)
        case {"variant": variant, "ops": int(ops), "cells": int(cells), "decisions": dict(choices)}:
            kinds = {re.sub(r".*node\d+_", "", name) for name in choices}
            space = _space(variant, ops, cells, origin, saved.get("classes", {}), [*kinds])
            return space, space.checked(choices, origin)
    raise UserError(f"{origin} is not an architecture: it needs variant, ops, cells and decisions.")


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
