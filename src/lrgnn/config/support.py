"""What a model or a search can do. Its file lists that under `supports`.

It is data, and not a property of the class, so that options are checked before torch is loaded.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from lrgnn.config.builtins import builtins


@dataclass(frozen=True)
class _Support:
    group: ClassVar[str]

    @classmethod
    def of(cls, definition: Mapping[str, Any]) -> Self:
        listed = definition.get("supports", ())
        return cls(**{each.name: each.name in listed for each in fields(cls)})

    @classmethod
    def options_that(cls, can: Callable[[Self], bool]) -> str:
        """The built-in ones, for a message."""
        options = builtins(cls.group)
        names = sorted(options, key=lambda name: "architectures" not in options[name])
        return f"{cls.group}={', '.join(name for name in names if can(cls.of(options[name])))}"


@dataclass(frozen=True)
class ModelSupport(_Support):
    group = "model"

    # What its examples may be.
    graph: bool
    node: bool
    text: bool
    # What it is.
    ensemble: bool  # one network, of which there can be several
    search: bool  # a space of networks
    blocks: bool  # built of LRGNN's cells
    layers: bool  # as deep as model.layers
    time_limit: bool
    # What it can be given, or asked for.
    edge_features: bool
    weights: bool  # of edges
    features: bool  # of whole examples
    encodings: bool
    pooling: bool
    distance: bool

    @property
    def lrgnn(self) -> bool:
        return self.search and self.blocks


@dataclass(frozen=True)
class SearchSupport(_Support):
    group = "search"

    supernet: bool
    alpha: bool
    mixing: bool  # of several options in one pass
    paths: bool
    population: bool
    samples: bool
    audit: bool
    blocks: bool  # It needs LRGNN's cells.
    yields: bool  # to a hand-made network that validates better
