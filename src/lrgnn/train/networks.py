"""Learners that are networks: trained by a LightningModule, and tuned over the paper's tables."""

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self, cast

import torch
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from torch import nn

from lrgnn.config.builtins import builtins
from lrgnn.config.schema import Config
from lrgnn.config.settings import (
    GAT_HEADS,
    MAX_HIDDEN,
    TUNED,
    VALIDATION_TIMES,
    TrainConfig,
    TuneConfig,
)
from lrgnn.core.errors import UserError
from lrgnn.core.space import Architecture, SearchSpace
from lrgnn.core.specs import TARGET
from lrgnn.core.task import Task
from lrgnn.core.tensors import load_tensors
from lrgnn.core.trust import Trust
from lrgnn.data.batching import GraphStore
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Graphs, Indices, Schema
from lrgnn.nn.initialisation import initialise_for_relu
from lrgnn.nn.norm import set_momentum
from lrgnn.train.architectures import from_description, given_architecture
from lrgnn.train.finetune import FinetuneModule
from lrgnn.train.learner import EdgeFeatures, FitContext, Learner, Row, Trained
from lrgnn.train.measures import mean_distance
from lrgnn.train.trainer import TrainerOptions, make_module, train

if TYPE_CHECKING:
    from lrgnn.train.pretrained import Pretrained

# Settings that are worth a mention only at other values.
_USUAL = {"label_smoothing": 0, "consistency": 0} | {
    name: each.default for name, each in TrainConfig.model_fields.items() if not each.is_required()
}


@dataclass(frozen=True, kw_only=True)
class NetworkLearner(Learner):
    trainer: TrainerOptions = field(default_factory=TrainerOptions)
    start: "Pretrained | None" = None
    earlier: Path | None = None  # the weights of a fit that this one continues

    @property
    def epochs(self) -> int:
        return self.training.epochs

    @property
    def network_learner(self) -> Self:
        return self

    @property
    def needs_search(self) -> bool:
        return False

    @property
    def is_modern(self) -> bool:
        return self.settings.block == "modern"

    def edge_features(self, graphs: Graphs) -> EdgeFeatures:
        use = super().edge_features(graphs)
        return "always" if use != "never" and self.is_modern else use

    def featurizers(self) -> Sequence[Featurizer]:
        if not (self.settings.walks and self.settings.supports.encodings):
            return []
        from lrgnn.data.features.walks import RandomWalkEncoding

        return [RandomWalkEncoding(steps=self.settings.walks)]

    def for_refit(self) -> Self:
        """As it trains on all labelled examples, where none is left to choose an epoch by."""
        plain = replace(self, trainer=replace(self.trainer, callbacks={}))
        return plain.validating_every(self.epochs)

    def parameters(self, schema: Schema) -> int:
        with torch.random.fork_rng(devices=[]):  # Counting must not change what is drawn next.
            return sum(each.numel() for each in self.build(schema).parameters())

    def sized(self, schema: Schema) -> Self:
        """At the hidden size that `model.max_parameters` allows on such data."""
        if not (limit := self.settings.max_parameters) or self.start:
            return self
        heads = self.settings.definition.get("network", {}).get("heads", 1)
        widths = range(step := math.lcm(GAT_HEADS, heads), MAX_HIDDEN + 1, step)

        def count(hidden: int) -> int:
            return self.with_training(hidden=hidden).parameters(schema)

        end = 1  # Doubling first, so that no network is built that is far too large.
        while end < len(widths) and count(widths[end - 1]) <= limit:
            end *= 2
        if not (within := bisect.bisect(widths[:end], limit, key=count)):
            raise UserError(
                f"model.max_parameters={limit} is too few: at hidden size {step} the network "
                f"has {count(step):,}."
            )
        return self.with_training(hidden=widths[within - 1])

    def configured(self, config: Config) -> Self:
        return replace(self, trainer=TrainerOptions(config.trainer, config.callbacks))

    def check(self, graphs: Graphs) -> list[str]:
        training, kind = self.training, graphs.task.kind
        if training.consistency and kind != "classification":
            raise UserError(
                f"{graphs.name} is {kind}, not classification: set train.consistency=0."
            )
        if training.consistency and graphs.example != "node":
            raise UserError(f"train.consistency is for nodes, and {graphs.name} labels none.")
        if training.label_smoothing and kind != "classification":  # A recipe sets it for all data.
            return [f"train.label_smoothing has no effect on {graphs.name}, which is {kind}"]
        return []

    def continuing(self, weights: Path | None) -> Self:
        return replace(self, earlier=weights)

    def validating_every(self, epochs: int) -> Self:
        arguments = {**self.trainer.arguments, "check_val_every_n_epoch": epochs}
        return replace(self, trainer=replace(self.trainer, arguments=arguments))

    def fit(self, context: FitContext) -> Trained:
        module, curve = self._module(context), list[Row]()

        def after_epoch(row: Row) -> None:
            curve.append(row)
            context.report(row)

        train(module, self.epochs, self.trainer, context.folder, after_epoch)
        if module.best_weights:
            module.keep_final_weights()
        elif not module.diverged:
            raise UserError("The training ended before its first validation. See trainer.*.")
        set_momentum(module.network.eval(), 0.0)
        done = module.epochs_done
        stopped_after = done if done < self.epochs and not module.diverged else None
        return Trained(module.network, module.best_logits, module.diverged, curve, stopped_after)

    def dry_run(self, context: FitContext) -> tuple[Self, set[str]]:
        """Try the user's own parts for a few steps. Also returns the names that a fit logs."""
        trainer, logged = self.trainer.dry_run(self._module(context), context.folder)
        return replace(self, trainer=trainer), logged

    def _module(self, context: FitContext) -> FinetuneModule:
        network = self.build(context.store.graphs.schema)
        if self.training.he_init:
            initialise_for_relu(network)
        if self.earlier:
            network.load_state_dict(load_tensors(self.earlier))
        elif self.start:
            self.start.load_into(network, context.store.graphs.schema)
        return make_module(self.training.module, FinetuneModule, network, self.training, context)

    def distributions(self, tune: TuneConfig) -> dict[str, BaseDistribution]:
        """Table 4, or Table 5. The first trial is `training`, so the ranges stretch to hold it."""
        idle = {"colour_dropout": not self.settings.colours}
        idle["virtual_node"] = not (self.is_modern and self.settings.supports.blocks)
        idle["hidden"] = bool(self.settings.max_parameters)
        idle["pooling"] = not self.settings.supports.pooling
        distributions: dict[str, BaseDistribution] = {}
        for name, key in TUNED.items():
            values = sorted({*getattr(tune, name), getattr(self.training, name)})
            if getattr(tune, name) and not idle.get(name):
                distributions[name] = (
                    CategoricalDistribution(values)
                    if key.tuned == "choice"
                    else FloatDistribution(values[0], values[-1], log=key.tuned == "log")
                )
        return distributions

    def hyperparameters(self, tune: TuneConfig, task: Task) -> dict[str, Any]:
        """The keys of `training` that are worth reporting."""
        unused = {"pooling": not (tune.pooling and self.settings.supports.pooling)}
        unused["label_smoothing"] = task.kind != "classification"
        unused["colour_dropout"] = not self.settings.colours
        unused["validations"] = bool(VALIDATION_TIMES.intersection(self.trainer.arguments))
        values = self.training.model_dump(mode="json").items()
        return {k: v for k, v in values if not unused.get(k) and v != _USUAL.get(k)}

    def measure(self, network: nn.Module, store: GraphStore, test: Indices) -> dict[str, float]:
        """Further fields of a tested fit's result."""
        if not self.settings.distance:
            return {}
        batches = store.batches(test, self.training)
        return {"distance": mean_distance(cast(Any, network).node_states, batches)}


@dataclass(frozen=True, kw_only=True)
class SearchedLearner(NetworkLearner):
    """A space of networks. A search proposes learners: this one, with an architecture each."""

    space: Any = None
    architecture: Architecture | None = None
    hand_made: str | None = None  # the baseline that took the place of the found architecture
    recipe: dict[str, Any] = field(default_factory=dict)  # what a search chose of its training
    partners: tuple[Any, ...] = ()  # the learners of an ensemble's other recipes

    def configured_space(self, config: Config) -> SearchSpace:
        raise NotImplementedError

    def supernet(self, schema: Schema, hidden: int, dropout: float) -> Any:
        """A network with every option, and with `along(architecture)` for one path."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        return self.space.label

    def configured(self, config: Config) -> Self:
        if given := given_architecture(config):
            return super().configured(config).in_space(*given)
        space = self.configured_space(config)
        drawn = space.draw(Random(config.seed)) if config.architecture else None
        return super().configured(config).in_space(space, drawn)

    def restored(self, description: dict[str, Any], origin: str, trust: Trust) -> Self:
        restored = self.in_space(*from_description(description, origin, trust))
        # The saved training is that of the first network, which tuning may have changed.
        shaped = restored.with_recipe(description.get("recipe", {}))
        others = (self.restored(each, origin, trust) for each in description.get("partners", ()))
        return replace(
            shaped,
            training=self.training,
            hand_made=description.get("hand_made"),
            partners=tuple(each.with_recipe(each.recipe) for each in others),
        )

    def with_recipe(self, recipe: Mapping[str, Any]) -> Self:
        """`recipe` has a `name`, any `head_layers`, and keys of `train`."""
        values = {key: value for key, value in recipe.items() if key in TrainConfig.model_fields}
        head = {"head_layers": recipe.get("head_layers", self.settings.head_layers)}
        settings = self.settings.model_copy(update=head)
        return replace(self.with_training(**values), settings=settings, recipe=dict(recipe))

    @property
    def members(self) -> list[Self]:
        return list(islice(cycle([self, *self.partners]), self.training.ensemble))

    def in_space(self, space: SearchSpace, architecture: Architecture | None) -> Self:
        """A given architecture's space takes the place of the configured one, and may not fit."""
        name = self.settings.name
        owner = None if architecture is None else space.describe(architecture)["model"]
        if owner and self.settings.spec[TARGET] != builtins("model")[owner][TARGET]:
            raise UserError(f"The architecture is one of model={owner}, not of model={name}.")
        return replace(self, space=space, architecture=architecture)

    @property
    def needs_search(self) -> bool:
        return self.architecture is None

    def baselines(self) -> dict[str, Learner]:
        """The hand-made networks that a found one must beat, by name."""
        return {}

    def proposing(self, architecture: Architecture | None, hand_made: str | None = None) -> Self:
        return replace(self, architecture=architecture, hand_made=hand_made)

    def describe(self) -> dict[str, Any]:
        partners = [each.describe() for each in self.partners]
        more = {"hand_made": self.hand_made, "recipe": self.recipe, "partners": partners}
        return self.space.describe(self.architecture) | {k: v for k, v in more.items() if v}
