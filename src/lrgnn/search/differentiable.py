"""Gumbel-softmax and softmax search: W and alpha learn in turn, as in the paper's Algorithm 2."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from lrgnn.config.settings import SearchConfig
from lrgnn.core.space import Architecture, Weights
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Indices
from lrgnn.models.networks import SearchedLearner
from lrgnn.search.alpha import Alpha
from lrgnn.search.history import SearchResult, mean_entropy
from lrgnn.search.jobs import SupernetJob, SupernetStrategy
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategy import Captions
from lrgnn.search.weight_sharing import ALPHA, WEIGHTS, SupernetModule
from lrgnn.train.learner import FitContext
from lrgnn.train.trainer import make_module

_MIXED_STEP = 3  # roughly, in training steps of a derived network


class AlternatingModule(SupernetModule):
    """The bi-level search of LRGNN (Wei et al., 2023, Algorithm 2).

    It alternates `weight_step` on training batches with `architecture_step` on validation batches.
    Subclass it with `search.module._target_=`, and pass the constructor's arguments on.

    Args:
        learner: It builds the supernet, which becomes `self.network`.
        settings: The run's `search.*` keys.
        context: The data, the fold and the seed.
        noise: Whether to add Gumbel noise. Without it this is the plain softmax of DARTS.
    """

    def __init__(
        self,
        learner: SearchedLearner,
        settings: SearchConfig,
        context: FitContext,
        noise: bool = True,
    ) -> None:
        super().__init__(learner, settings, context)
        self.alpha, self.noise = Alpha(self.space), noise

    @property
    def temperature(self) -> float:
        """lambda in Equation 1, which falls linearly over the epochs."""
        first, last = self.settings.temperature
        return first + (last - first) * self.current_epoch / max(1, self.settings.epochs - 1)

    def architecture_weights(self) -> Weights:
        return self.alpha.weights()

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        decay = self.settings.alpha_weight_decay
        alpha = torch.optim.Adam([self.alpha.logits], weight_decay=decay, fused=self.can_fuse)
        return [*super().configure_optimizers(), alpha]

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, self.current_epoch, 0])
        train = self.shuffled(self.fold.train, random)
        validation = self.shuffled(self.fold.validation, random)
        self._weight_steps = len(train)
        if self.settings.alternate == "pass":
            return train + validation
        return [indices for pair in zip(train, cycle(validation)) for indices in pair]

    def moves_alpha(self, batch_idx: int) -> bool:
        """Whether that step is alpha's, on a validation batch."""
        by_pass = self.settings.alternate == "pass"
        return batch_idx >= self._weight_steps if by_pass else batch_idx % 2 == 1

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._alpha_losses: list[Tensor] = []
        self._noise = np.random.default_rng([self.seed, self.current_epoch, 1])
        self.follow_cosine(ALPHA, self.settings.alpha_lr)
        self.alpha.snapshot()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        """Algorithm 2: W learns on a training batch, or alpha on a validation batch."""
        if not self.moves_alpha(batch_idx):
            return self.weight_step(batch)
        # Untrained ops would tell alpha only which of them learn fastest. The step is skipped here
        # and not in the plan, whose length Lightning reads once.
        if self.current_epoch >= int(self.settings.warm_up * self.settings.epochs):
            self._alpha_losses.append(self.architecture_step(batch))
        return None

    def weight_step(self, batch: Batch) -> Tensor:
        """Algorithm 2, lines 4 and 5: update W on the training loss, with alpha fixed."""
        loss = self._relaxed_loss(batch, for_alpha=False)
        self.manual_backward(loss)
        self.step(WEIGHTS)
        return loss.detach()

    def architecture_step(self, batch: Batch) -> Tensor:
        """Algorithm 2, lines 8 and 9: update alpha on the validation loss, with W fixed."""
        loss = self._relaxed_loss(batch, for_alpha=True)
        if self.has_penalty:
            loss = loss + self.architecture_loss(self.alpha.probabilities())
        if loss.requires_grad:  # At a low temperature a sample can leave nothing to decide.
            self.manual_backward(loss)
            self.step(ALPHA)
        return loss.detach()

    def _relaxed_loss(self, batch: Batch, for_alpha: bool) -> Tensor:
        """Run the supernet (Algorithm 1) under weights that are drawn by Equation 1."""
        for parameter in self.network_parameters:  # Autograd then skips the side that is fixed.
            parameter.requires_grad = not for_alpha
        self.alpha.logits.requires_grad = for_alpha
        noise = self._noise if self.noise else None
        mixture = self.alpha.sample(self.temperature, self.settings.threshold, noise)
        return self.loss(self.network(batch, mixture), batch)

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        self.alpha.snapshot()
        self._derived = self.space.derive(self.alpha.weights())  # and not the last sample

    def forward(self, batch: Batch) -> Tensor:
        return self.network.along(self._derived)(batch)

    def on_train_epoch_end(self) -> None:
        self.alpha.snapshot()
        weights = self.alpha.weights()
        metrics = {"temperature": self.temperature, "entropy": mean_entropy(weights)}
        if self._alpha_losses:
            metrics["alpha_loss"] = float(torch.stack(self._alpha_losses).mean())
        if not self.alpha.logits.isfinite().all():
            self.diverged = self.trainer.should_stop = True
        self.log_exactly(
            metrics | {"depth": self.space.describe(self.space.derive(weights))["depth"]}
        )
        super().on_train_epoch_end()


@dataclass(frozen=True)
class Differentiable(SupernetStrategy):
    noise: bool  # Gumbel's, or else the plain softmax

    base = AlternatingModule
    captions = Captions(
        "Architecture weights of search seed {seed}, the one chosen", "epoch", "epoch"
    )

    def make_module(self, problem: SearchProblem, context: FitContext) -> SupernetModule:
        return make_module(
            self.module, self.base, problem.learner, problem.settings, context, noise=self.noise
        )

    def steps(self, problem: SearchProblem) -> list[float]:
        return [_MIXED_STEP] * problem.settings.epochs

    def derive(self, job: SupernetJob) -> Architecture:
        """Algorithm 2, line 12: keep each decision's option with the largest weight."""
        return job.problem.space.derive(job.history()[-1].weights)

    def run(self, problem: SearchProblem) -> SearchResult:
        jobs = self.train_seeds(problem)
        found = [(job.index, self.derive(job)) for job in jobs if not job.diverged]
        return SearchResult(problem.pick(found), [job.history() for job in jobs])
