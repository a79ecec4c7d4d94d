"""Whole recipes: a network's shape together with how it is trained."""

from collections.abc import Collection
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from lrgnn.config.settings import MAX_HEAD_LAYERS, Count, Fraction, Hidden, Optimizer, Settings
from lrgnn.models.networks import SearchedLearner

# The values among which a mutation chooses, beside the ops of the space.
_STEPS: dict[str, tuple[Any, ...]] = {
    "connections": ("chain", "residual", "jumping", "dense"),
    "head_layers": (1, 2, 3),
    "encodings": (False, True),
    "hidden": (32, 64, 128),
    "dropout": (0.0, 0.1, 0.3),
    "optimizer": ("adamw", "muon"),
}
_TRAINING = "head_layers", "encodings", "hidden", "dropout", "optimizer"


class Recipe(Settings):
    """An entry of conf/search/halving.yaml. `depth: all` takes every op of the space."""

    depth: Count | Literal["all"]
    connections: Literal["chain", "residual", "jumping", "dense"]
    aggregator: str
    readout: str
    head_layers: Annotated[Count, Field(le=MAX_HEAD_LAYERS)]
    encodings: bool
    hidden: Hidden
    dropout: Fraction
    optimizer: Optimizer
    ops: dict[str, str] = {}  # by kind: a merge, a norm or a block's own decision

    def learner(self, name: str, base: SearchedLearner, typed: Collection[str] = ()) -> Any:
        """An op that the space lacks becomes its first, and a key that was `typed` stays."""
        depth = None if self.depth == "all" else self.depth
        ops = {"aggregator": self.aggregator, "readout": self.readout} | self.ops
        architecture = base.space.hand_made(self.connections, depth, **ops)
        free = [key for key in _TRAINING if not {f"train.{key}", f"model.{key}"} & {*typed}]
        return base.proposing(architecture).with_recipe(
            {"name": name} | self.model_dump(include={*free})
        )

    def mutated(self, space: Any, random: Random) -> tuple[str, Self]:
        """The same with one value changed, and that change in words."""
        depth = space.ops if self.depth == "all" else min(self.depth, space.ops)
        ops = {d.kind: d.options for d in space.decisions if d.kind != "connection"}
        steps = _STEPS | ops | {"depth": (max(1, depth // 2), min(space.ops, depth + 2))}
        value = random.choice(steps[key := random.choice(sorted(steps))])
        change = {key: value} if key in Recipe.model_fields else {"ops": self.ops | {key: value}}
        return f"{key}={value}", self.model_copy(update=change)
