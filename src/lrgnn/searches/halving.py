"""Successive halving (Jamieson and Talwalkar, 2016) over a portfolio of whole recipes.

All recipes train briefly. At each rung the worse part is dropped, and the survivors continue from
their weights until they have trained twice as long, with a new cycle of the learning rate.
"""

import hashlib
import math
from collections.abc import Collection
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError

from lrgnn.config.settings import (
    MAX_HEAD_LAYERS,
    Count,
    Fraction,
    Hidden,
    Optimizer,
    Settings,
)
from lrgnn.core.errors import UserError
from lrgnn.core.metrics import is_perfect
from lrgnn.core.runtime import derive_seed
from lrgnn.nas.history import Candidate, Epoch, SearchResult, mean_entropy
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Captions, Strategy
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.store import Fit

_RUNGS, _FACTOR = 3, 3  # A third survives each rung.
_TRIES = 50  # for each mutation; a small space runs out of them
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


@dataclass
class _Entry:
    recipe: Recipe
    learner: Any
    fits: list[Fit]  # of its last rung, one for each fold
    score: float | None = None  # None if it diverged
    rungs: int = 0

    @property
    def depth(self) -> int:
        return self.learner.describe()["depth"]

    @property
    def identity(self) -> str:
        learner = self.learner
        described = dict(learner.architecture), learner.training, learner.settings.head_layers
        return hashlib.sha256(repr(described).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Halving(Strategy):
    recipes: dict[str, Any]  # by name; null takes one out
    mutations: int  # of the leaders, which join after the first rung

    captions = Captions("Each option's share of the recipes that are left", "rung", "rung")

    def __post_init__(self) -> None:
        if not self._portfolio():
            raise UserError("search.recipes is empty.")

    def work(self, problem: SearchProblem) -> float:
        return 0.8 * len(self._portfolio()) * problem.candidate_work

    def run(self, problem: SearchProblem) -> SearchResult:
        entries: dict[str, _Entry] = {}
        for name, recipe in self._portfolio().items():
            _enter(entries, problem, name, recipe)
        alive, history = list(entries.values()), []
        for rung in range(_RUNGS):
            _train(problem, alive, rung)
            if not (alive := _best_first(problem, alive)):
                raise UserError("Every recipe diverged. Lower train.lr.")
            kept = alive[: math.ceil(len(alive) / _FACTOR)]
            weights = problem.space.shares([each.learner.architecture for each in kept])
            metrics = {"entropy": mean_entropy(weights), "validation_score": alive[0].score or 0.0}
            history.append(Epoch(weights, metrics))
            if is_perfect(problem.graphs.task.metric, alive[0].score):
                break
            # A deep network starts slowly, so the best of the deepest is never dropped.
            deepest = max(alive, key=lambda each: each.depth)
            alive = kept + ([deepest] if all(each is not deepest for each in kept) else [])
            if rung == 0:
                alive += self._mutants(problem, entries, kept)
        ranked = sorted(_best_first(problem, list(entries.values())), key=lambda each: -each.rungs)
        found = [
            Candidate(e.learner.architecture, e.score or 0.0, 0, e.learner.recipe) for e in ranked
        ]
        return SearchResult(found, [history])

    def _portfolio(self) -> dict[str, Recipe]:
        try:
            return {name: Recipe(**each) for name, each in self.recipes.items() if each}
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"a recipe's {first['loc'][0]}: {first['msg']}.") from None

    def _mutants(
        self, problem: SearchProblem, entries: dict[str, _Entry], leaders: list[_Entry]
    ) -> list[_Entry]:
        random, count = Random(derive_seed(problem.seed, "halving")), len(entries)
        for _ in range(_TRIES * self.mutations):
            if (made := len(entries) - count) < self.mutations:
                parent = leaders[made % len(leaders)]
                change, recipe = parent.recipe.mutated(problem.space, random)
                _enter(entries, problem, f"{parent.learner.recipe['name']} with {change}", recipe)
        return list(entries.values())[count:]


def _enter(entries: dict[str, _Entry], problem: SearchProblem, name: str, recipe: Recipe) -> None:
    """Recipes that come to the same in this space, and under the typed keys, train once."""
    learner = recipe.learner(name, problem.learner, problem.typed)
    if (
        not problem.is_within_limit(learner)
        and learner.recipe.get("hidden", 0) > problem.learner.training.hidden
    ):
        learner = learner.with_recipe(learner.recipe | {"hidden": problem.learner.training.hidden})
    learner = learner.proposing(problem.within_limit(learner.architecture, learner))
    entry = _Entry(recipe, learner, [])
    entries.setdefault(entry.identity, entry)


def _train(problem: SearchProblem, entries: list[_Entry], rung: int) -> None:
    """A mutant that joins late first makes up the epochs that the others have had."""
    first = max(1, problem.settings.candidate_epochs // _FACTOR)
    for entry in entries:
        epochs = first * (2**rung - 2**entry.rungs // 2)
        entry.fits = [
            Fit(
                problem.folder / f"candidate_{entry.identity}-rung{rung}-fold{number}.json",
                entry.learner.with_training(epochs=epochs).continuing(
                    entry.fits[number].weights if entry.fits else None
                ),
                problem.graphs,
                fold,
                derive_seed(problem.seed, "candidate", rung) + number,
            )
            for number, fold in enumerate(problem.folds)
        ]
    problem.executor.run([fit for entry in entries for fit in entry.fits])
    for entry in entries:
        scores = [result.validation for result in problem.executor.run(entry.fits)]
        entry.score = None if None in scores else fmean(each or 0.0 for each in scores)
        entry.rungs = rung + 1


def _best_first(problem: SearchProblem, entries: list[_Entry]) -> list[_Entry]:
    """Of equals, the shallower."""
    scored = [each for each in entries if each.score is not None]
    return sorted(scored, key=lambda each: (-problem.sign * (each.score or 0.0), each.depth))
