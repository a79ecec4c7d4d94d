"""Gumbel-softmax and softmax search: W and alpha learn in turn, as in the paper's Algorithm 2."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrgnn.config.settings import SearchConfig
from lrgnn.core.errors import UserError
from lrgnn.core.metrics import is_perfect
from lrgnn.core.runtime import derive_seed, seed_torch
from lrgnn.core.space import Architecture, Weights
from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Indices
from lrgnn.method.alpha import Alpha, gumbel_softmax, to_mixture
from lrgnn.method.schedule import Check, Schedule, check, judge
from lrgnn.nas.history import Epoch, SearchResult, mean_entropy
from lrgnn.nas.jobs import SupernetJob, SupernetStrategy
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Captions
from lrgnn.nas.trained import TrainedSupernet
from lrgnn.nas.weight_sharing import ALPHA, WEIGHTS, SupernetModule
from lrgnn.nn.norm import set_momentum
from lrgnn.train.learner import FitContext, Row
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.trainer import TrainerOptions, make_module

_TRIED_EXAMPLES = 8
_CHECKED_SAMPLES = 3  # at least, of the mixing weights, in a check against a constant guess
_SCORED_DRAWS = 8  # for each one that becomes a candidate
_MIXED_STEP = 3  # roughly, in training steps of a derived network


class AlternatingModule(SupernetModule):
    """The bi-level search of LRGNN (Wei et al., 2023, Algorithm 2).

    It alternates `weight_step` on training batches with `architecture_step` on validation batches.
    A new one-shot method is a subclass that overrides `sample`, `derive` or `architecture_loss`.
    Name it with `search.module._target_=`, and pass the constructor's arguments on.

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
        self._noise = np.random.default_rng(self.seed)
        # A supernet needs large batches to begin learning, and half of that to go on.
        self._halves_batches = settings.batch_size == "auto" and settings.patience > 0
        one_pass = math.ceil(len(self.fold.train) / self.settings.batch_size)
        self.schedule = Schedule(self.settings, steps=max(one_pass, settings.min_steps))

    @property
    def temperature(self) -> float:
        """lambda in Equation 1."""
        return self.schedule.temperature

    @property
    def most_epochs(self) -> int:
        return self.schedule.most_epochs

    @property
    def progress(self) -> float:
        return self.schedule.progress

    def resume(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self.schedule.advance(row)

    @property
    def logits(self) -> dict[str, Tensor]:
        """log alpha: for each decision a vector, in the order of `self.options[decision]`."""
        return self.alpha.by_decision(self.alpha.logits)

    def architecture_weights(self) -> Weights:
        return self.alpha.weights()

    def sample(self, logits: Mapping[str, Tensor], temperature: float) -> Mapping[str, Tensor]:
        """One step's mixing weights c, by Equation 1: a vector for each decision."""
        like = self.alpha.logits
        drawn = self._noise.gumbel(size=like.shape) if self.noise else np.zeros(like.shape)
        noise = self.alpha.by_decision(to_device(drawn, like.device).to(like.dtype))
        return {name: gumbel_softmax(row, noise[name], temperature) for name, row in logits.items()}

    def derive(self, supernet: TrainedSupernet) -> Mapping[str, str]:
        """Algorithm 2, line 12: keep each decision's option with the largest weight."""
        return self.usable(self.space.derive(supernet.weights), supernet.weights)

    def usable(self, architecture: Architecture, weights: Weights) -> Architecture:
        """The published schedule ends cold, where no node can live on a gate that is nearly OFF."""
        if not self.settings.patience:
            return architecture
        return self.space.with_inputs(architecture, weights)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        decay = self.settings.alpha_weight_decay
        alpha = torch.optim.Adam([self.alpha.logits], weight_decay=decay, fused=self.can_fuse)
        return [*super().configure_optimizers(), alpha]

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, self.current_epoch, 0])
        train = self.training_batches(self.schedule.steps, random)
        validation = self.shuffled(self.fold.validation, random)
        if self._halves_batches and not self.schedule.is_waiting:
            train = [batch[: math.ceil(len(batch) / 2)] for batch in train]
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
        if self.schedule.needs_new_weights:
            self.network.load_state_dict(self._new_supernet().state_dict())
            self.trainer.optimizers[WEIGHTS].state.clear()
        self._alpha_losses: list[Tensor] = []
        self._noise = np.random.default_rng([self.seed, self.current_epoch, 1])
        self.follow_cosine(ALPHA, self.settings.alpha_lr)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        """Algorithm 2: W learns on a training batch, or alpha on a validation batch."""
        if not self.moves_alpha(batch_idx):
            return self.weight_step(batch)
        # Untrained ops would tell alpha only which of them learn fastest. The step is skipped here
        # and not in the plan, whose length Lightning reads once.
        if self.schedule.moves_alpha:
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
            probabilities = {name: row.softmax(dim=0) for name, row in self.logits.items()}
            loss = loss + self.architecture_loss(probabilities)
        if loss.requires_grad:  # At a low temperature a sample can leave nothing to decide.
            self.manual_backward(loss)
            self.step(ALPHA)
        return loss.detach()

    def _relaxed_loss(self, batch: Batch, for_alpha: bool) -> Tensor:
        """Run the supernet (Algorithm 1) under weights that are drawn by Equation 1."""
        for parameter in self.network_parameters:  # Autograd then skips the side that is fixed.
            parameter.requires_grad = not for_alpha
        self.alpha.logits.requires_grad = for_alpha
        return self.loss(self._relaxed_logits(batch), batch)

    def _relaxed_logits(self, batch: Batch) -> Tensor:
        weights = self.sample(logits := self.logits, self.temperature)
        if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in logits.items()}:
            raise UserError("sample must return a dict with the keys and the shapes of logits.")
        mixture = to_mixture(weights, self.options, self.settings.threshold)
        return self.network(batch, mixture)

    @torch.no_grad()
    def against_constant_guess(self) -> Check:
        """The supernet as it trains, on the validation examples."""
        precision, plan = self.trainer.precision_plugin, self.plan_validation()
        set_momentum(self.network.eval(), 1.0)
        with precision.forward_context():
            batches = map(precision.convert_input, map(self.store.batch, plan))
            passes = list(batches) * math.ceil(_CHECKED_SAMPLES / len(plan))
            logits = torch.cat([self._relaxed_logits(batch) for batch in passes])
        set_momentum(self.network.train(), 0.0)
        targets = self.store.graphs.targets
        guess = self.task.constant_logits(targets[self.fold.train])
        truth = torch.from_numpy(targets[np.concatenate(plan)])
        return check(self.task, logits.cpu().double(), guess, truth)

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        self._derived = self._heaviest()  # and not the last sample

    def _heaviest(self) -> Architecture:
        weights = self.architecture_weights()
        return self.usable(self.space.derive(weights), weights)

    def forward(self, batch: Batch) -> Tensor:
        return self.network.along(self._derived)(batch)

    def on_train_epoch_end(self) -> None:
        weights = self.architecture_weights()
        metrics = {"temperature": self.temperature, "entropy": mean_entropy(weights)}
        metrics |= self.against_constant_guess()._asdict() | {"restarts": self.schedule.restarts}
        if self._alpha_losses:
            metrics["alpha_loss"] = float(torch.stack(self._alpha_losses).mean())
            # Until alpha moves, its heaviest options are only the noise that it began with.
            metrics["depth"] = self.space.depth(self._heaviest())
        if not self.alpha.logits.isfinite().all():
            self.diverged = self.trainer.should_stop = True
        self.log_exactly(metrics)
        self.schedule.advance(metrics)
        if self.schedule.is_over:
            self.trainer.should_stop = True
        super().on_train_epoch_end()


@dataclass(frozen=True)
class Differentiable(SupernetStrategy):
    noise: bool  # Gumbel's, or else the plain softmax

    base = AlternatingModule
    captions = Captions("Architecture weights", "epoch", "epoch")

    def make_module(self, problem: SearchProblem, context: FitContext) -> SupernetModule:
        return make_module(
            self.module, self.base, problem.learner, problem.settings, context, noise=self.noise
        )

    def steps(self, problem: SearchProblem) -> list[float]:
        return [_MIXED_STEP * problem.passes] * problem.settings.epochs

    def work(self, problem: SearchProblem) -> float:
        settings = problem.settings
        return super().work(problem) + settings.seeds * settings.draws * problem.candidate_work

    def derive(self, module: AlternatingModule) -> Architecture:
        supernet = module.trained()
        return supernet.completed(module.derive(supernet))

    def finish(self, job: SupernetJob, module: Any, history: list[Epoch]) -> None:
        seed_torch(derive_seed(module.seed, "derive"), module.store.device)
        outcome = judge([epoch.metrics for epoch in history], module.schedule)
        learned = outcome is None or outcome.learned
        derived = self.derive(module)
        draws = best_draws(module, derived) if learned else []
        job.save_derived(derived, draws=list(map(dict, draws)), outcome=outcome and asdict(outcome))

    def dry_run(
        self, problem: SearchProblem, context: FitContext
    ) -> tuple[TrainerOptions, set[str]]:
        module: Any = self.make_module(problem, context)
        module.settings = module.settings.model_copy(update={"alternate": "batch"})
        at_once = module.settings.model_copy(update={"warm_up": 0.0, "patience": 0})
        module.schedule = replace(module.schedule, settings=at_once)
        start = module.alpha.logits.detach().clone()
        tried = problem.trainer.dry_run(module, context.folder)
        if module.alpha.logits.cpu().equal(start) and not _has_gradient(module):
            raise UserError("the weights from sample have no gradient, so alpha would never move.")
        supernet = module.trained()
        supernet.batches = [module.store.batch(context.fold.validation[:_TRIED_EXAMPLES])]
        supernet.completed(module.derive(supernet))
        return tried

    def run(self, problem: SearchProblem) -> SearchResult:
        jobs = self.train_seeds(problem)
        saved = {job.index: job.derived() for job in jobs if not job.diverged}
        outcomes = {seed: each.get("outcome") for seed, each in saved.items()}
        learned = [seed for seed, each in outcomes.items() if each is None or each["learned"]]
        # Of equally good candidates the first is taken, so the heaviest options come first.
        found = [(seed, Architecture(saved[seed]["decisions"])) for seed in learned or saved]
        draws = [(s, Architecture(each)) for s in learned for each in saved[s].get("draws", ())]
        ranked = problem.pick(found)
        if draws and not is_perfect(problem.graphs.task.metric, ranked[0].validation):
            ranked = problem.pick(found + draws)
        supernets = [{"seed": seed} | each for seed, each in outcomes.items() if each]
        return SearchResult(ranked, [job.history() for job in jobs], supernets=supernets)


def best_draws(module: AlternatingModule, derived: Architecture) -> list[Architecture]:
    """The `search.draws` architectures from alpha on which the supernet has the lowest loss.

    The heaviest options alone may cut the one long path that the supernet depends on.
    """
    supernet, random, wanted = module.trained(), Random(module.seed), module.settings.draws
    draws = dict.fromkeys(
        module.usable(module.space.draw_by(supernet.weights, random), supernet.weights)
        for _ in range(_SCORED_DRAWS * wanted)
    )
    draws.pop(derived, None)
    return sorted(draws, key=lambda each: (supernet.loss_and_score(each) or [math.inf])[0])[:wanted]


def _has_gradient(module: AlternatingModule) -> bool:
    module.alpha.logits.requires_grad = True
    weights = module.sample(module.logits, module.settings.temperature[0])
    return any(each.requires_grad for each in weights.values())
