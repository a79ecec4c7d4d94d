"""What the LightningModules that train a supernet have in common."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, count, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrgnn.config.settings import SearchConfig
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed, seed_torch
from lrgnn.core.space import Weights
from lrgnn.data.graphs import Indices, Schema
from lrgnn.nas.trained import TrainedSupernet
from lrgnn.nn.initialisation import initialise_for_relu
from lrgnn.nn.norm import set_momentum
from lrgnn.train.finetune import cosine
from lrgnn.train.learner import FitContext, Row
from lrgnn.train.modules import FoldModule
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.optimizers import make_optimizer, usual_arguments

WEIGHTS, ALPHA = 0, 1  # the numbers of the two optimisers
MAX_VALIDATION = 10_000  # examples that score each architecture with shared weights


def make_supernet(learner: SearchedLearner, schema: Schema, settings: SearchConfig) -> Any:
    supernet = learner.supernet(schema, settings.hidden, settings.dropout)
    if settings.shared_merges and learner.settings.supports.blocks:
        supernet.share_merges_between_cells()
    if settings.he_init:
        initialise_for_relu(supernet)
    return supernet


class SupernetModule(FoldModule):
    """Everything random in an epoch is seeded from the epoch, so a resumed search is exact."""

    network: Any

    def __init__(
        self, learner: SearchedLearner, settings: SearchConfig, context: FitContext
    ) -> None:
        super().__init__(context)
        self.automatic_optimization = False
        self.space, self.settings = learner.space, context.sized(settings)
        self._new_supernet = partial(make_supernet, learner, self.store.graphs.schema, settings)
        seed_torch(self.seed, self.store.device)
        self.network = self._new_supernet()
        self.network_parameters = list(self.network.parameters())
        self.options = {decision.name: decision.options for decision in self.space.decisions}
        self._clipping: dict[str, Any] = {}

    @property
    def most_epochs(self) -> int:
        return self.settings.epochs

    @property
    def progress(self) -> float:
        """From 0 towards 1, for the learning rates."""
        return self.current_epoch / self.settings.epochs

    def resume(self, rows: Sequence[Row]) -> None:
        """Before a stopped search goes on. It gets what was logged in each finished epoch."""

    def architecture_weights(self) -> Weights:
        """For each decision, its options' probabilities. They are logged after each epoch."""
        return {}

    def architecture_loss(self, weights: Mapping[str, Tensor]) -> Tensor | float:
        """A penalty that is added to alpha's objective. There is none unless you override this.

        Args:
            weights: For each decision, the probabilities of its options as a vector. The options
                are in the order of `self.options[decision]`.
        """
        return 0.0

    @property
    def has_penalty(self) -> bool:
        return type(self).architecture_loss is not SupernetModule.architecture_loss

    def trainer_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Lightning leaves clipping to a module that steps its own optimisers."""
        if arguments.get("accumulate_grad_batches", 1) != 1:
            raise UserError(
                "trainer.accumulate_grad_batches cannot work in a supernet, which steps its own "
                "optimisers. Raise search.batch_size, or use it with command=finetune."
            )
        self._clipping = {k: v for k, v in arguments.items() if k.startswith("gradient_clip_")}
        return {k: v for k, v in arguments.items() if k not in self._clipping}

    @property
    def clips(self) -> bool:
        return bool(self._clipping.get("gradient_clip_val"))

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        settings = self.settings
        by_role = self.store.graphs.rules.muon_by_role
        how = settings.hidden, self.can_fuse, usual_arguments(settings, settings.lr[0])
        return [make_optimizer(settings.optimizer, self.network, *how, by_role)]

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.clips:
            self.clip_gradients(optimizer, **self._clipping)

    def step(self, number: int) -> None:
        """Of the optimiser with that number, through Lightning's precision and hooks."""
        optimizers: Any = self.optimizers()
        optimizer = optimizers[number] if isinstance(optimizers, list) else optimizers
        optimizer.step()
        optimizer.zero_grad()

    def on_train_epoch_start(self) -> None:
        self._started = time.perf_counter()
        seed_torch(derive_seed(self.seed, self.current_epoch), self.store.device)
        self.follow_cosine(WEIGHTS, self.settings.lr)

    def on_train_epoch_end(self) -> None:
        self.metrics["seconds"] = time.perf_counter() - self._started

    def follow_cosine(self, number: int, ends: tuple[float, float]) -> None:
        """Set a learning rate from the epoch alone, so that a resumed run needs no scheduler."""
        first, last = ends
        for group in self.trainer.optimizers[number].param_groups:
            group["lr"] = last + (first - last) * cosine(self.progress)

    def training_batches(self, steps: int | None, random: np.random.Generator) -> list[Indices]:
        """So many, from as many passes over the training set as that takes; None for one pass."""
        passes = (self.shuffled(self.fold.train, random) for _ in count())
        return list(islice(chain.from_iterable(passes), steps)) if steps else next(passes)

    def plan_validation(self) -> list[Indices]:
        """Each batch must mix the classes, by which datasets are often sorted."""
        random = np.random.default_rng(self.seed)
        chosen = random.permutation(self.fold.validation)[:MAX_VALIDATION]
        return self.store.shuffled(chosen, self.settings.batch_size, random)

    def on_validation_epoch_start(self) -> None:
        # No stored statistics fit every architecture, so each batch is normalised by its own.
        set_momentum(self.network, 1.0)

    def on_validation_end(self) -> None:
        set_momentum(self.network, 0.0)

    def trained(self) -> TrainedSupernet:
        batches = list(map(self.store.batch, self.plan_validation()))
        network = self.network.to(self.store.device)
        return TrainedSupernet(network, self.space, self.architecture_weights(), self.task, batches)
