"""search=policy, which is not in the paper: W learns on sampled networks, and alpha by REINFORCE.

A mixture of options is no network that could be derived, and batch norm undoes its weights. So
here every pass is of a real network.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrgnn.config.settings import SearchConfig
from lrgnn.core.space import Architecture, Weights
from lrgnn.core.task import squared_error
from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch
from lrgnn.models.networks import SearchedLearner
from lrgnn.search.differentiable import Differentiable
from lrgnn.search.history import Epoch, SearchResult, mean_entropy
from lrgnn.search.jobs import SupernetJob, SupernetStrategy
from lrgnn.search.policy import Policy
from lrgnn.search.problem import SearchProblem
from lrgnn.search.single_path import SinglePathModule
from lrgnn.search.weight_sharing import SupernetModule
from lrgnn.train.finetune import cosine
from lrgnn.train.learner import FitContext

_SAMPLES, _EVERY = 4, 2  # networks in a step of alpha, and steps of W before each
_DEPTH_COST = 0.004  # An op must earn this share of what the best sample gains on a constant guess.
_LEVEL = 0.02  # Errors within this share of each other are hardly told apart.
_LEARNED = (
    0.05  # Alpha moves at its full learning rate once the supernet gains this much on that guess.
)
_STEP = 1.6  # roughly, in training steps of a derived network


def _prior(learner: SearchedLearner) -> Policy:
    # The paper's block has no identity path, so it needs more skips to train at depth.
    return Policy(learner.space, 0.15 if learner.settings.block == "modern" else 0.55)


class PolicyModule(SinglePathModule):
    """Trains W on sampled networks, and a distribution over them by REINFORCE (Williams, 1992).

    Args:
        learner: It builds the supernet, which becomes `self.network`.
        settings: The run's `search.*` keys.
        context: The data, the fold and the seed.
    """

    def __init__(
        self, learner: SearchedLearner, settings: SearchConfig, context: FitContext
    ) -> None:
        super().__init__(learner, settings, context)
        self.network.tie_merges()
        self.network_parameters = list(self.network.parameters())
        self.alpha = _prior(learner)

    def architecture_weights(self) -> Weights:
        return self.alpha.weights()

    def val_dataloader(self) -> Any:
        return SupernetModule.val_dataloader(self)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._random = np.random.default_rng([self.seed, self.current_epoch, 1])
        self._validating = cycle(self.shuffled(self.fold.validation, self._random))
        self.alpha.snapshot()

    def draw(self) -> Architecture:
        return self.alpha.draw(self._random).architecture

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss, settings = super().training_step(batch, batch_idx), self.settings
        warm = self.current_epoch >= int(settings.warm_up * settings.epochs)
        if warm and batch_idx % _EVERY == 0:
            precision = self.trainer.precision_plugin
            self.move_alpha(precision.convert_input(self.store.batch(next(self._validating))))
        return loss

    @torch.no_grad()
    def move_alpha(self, batch: Batch) -> None:
        """REINFORCE, with the samples on the same batch as each other's baseline."""
        samples = [self.alpha.draw(self._random) for _ in range(_SAMPLES)]
        truth = self.task.encoded(batch.targets).float()
        predictions = (self.network.along(each.architecture)(batch).float() for each in samples)
        errors = torch.stack([squared_error(self.task.expected(a), truth) for a in predictions])
        guess = squared_error(truth.nanmean(dim=0).nan_to_num(), truth) + 1e-9
        gain = (guess - errors.min()).clamp(min=0)
        depths = self._to_device([self.space.depth(each.architecture) for each in samples])
        costs = errors + _DEPTH_COST * gain * depths
        advantages = (costs.mean() - costs) / (costs.std() + _LEVEL * costs.mean() + 1e-9)
        # With their order too, or one sample that fails would hide all other differences.
        advantages = advantages / 2 + ((costs - costs.unsqueeze(1)) / (_LEVEL * guess)).tanh().mean(
            1
        )
        advantages *= (gain / (_LEARNED * guess)).clamp(max=1)
        first, last = self.settings.alpha_lr
        rate = last + (first - last) * cosine(self.current_epoch / self.settings.epochs)
        gradients = self._to_device([each.gradient for each in samples])
        self.alpha.logits += rate * (advantages.nan_to_num().view(-1, 1, 1) * gradients).mean(0)
        if self.has_penalty:
            with torch.enable_grad():
                learned = self.alpha.logits.cpu().double().requires_grad_()
                penalty = self.architecture_loss(self.alpha.probabilities(learned))
            if isinstance(penalty, Tensor) and penalty.requires_grad:
                (slope,) = torch.autograd.grad(penalty, learned)
                self.alpha.logits -= rate * to_device(slope.nan_to_num().float(), self.device)

    def _to_device(self, values: list[Any]) -> Tensor:
        return to_device(np.array(values, np.float32), self.device)

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        self.alpha.snapshot()
        self._derived = self.alpha.derive()

    def forward(self, batch: Batch) -> Tensor:
        return self.network.along(self._derived)(batch)

    def on_train_epoch_end(self) -> None:
        self.alpha.snapshot()
        depth = self.space.depth(self.alpha.derive())
        self.log_exactly({"entropy": mean_entropy(self.alpha.weights()), "depth": depth})
        super().on_train_epoch_end()


@dataclass(frozen=True)
class PolicyGradient(SupernetStrategy):
    base = PolicyModule
    shared_kinds = ("aggregator",)
    captions = Differentiable.captions

    def starting_weights(self, learner: SearchedLearner) -> Weights:
        return _prior(learner).weights()

    def steps(self, problem: SearchProblem) -> list[float]:
        return [_STEP] * problem.settings.epochs

    def work(self, problem: SearchProblem) -> float:
        return super().work(problem) + problem.settings.audit * problem.candidate_work

    def finish(self, job: SupernetJob, module: Any, history: list[Epoch]) -> None:
        """For an audit: draws from the prior, and how far alpha has moved in their favour."""
        alpha, random = module.alpha, np.random.default_rng(module.seed)
        alpha.snapshot()
        draws = [alpha.draw(random, learned=False) for _ in range(module.settings.audit)]
        audit = [(dict(a), float((gradient * alpha.learned).sum())) for a, gradient in draws]
        job.save_derived(alpha.derive(), audit=audit)

    def run(self, problem: SearchProblem) -> SearchResult:
        jobs = self.train_seeds(problem)
        saved = {job.index: job.derived() for job in jobs if not job.diverged}
        ranked = problem.pick([(n, Architecture(each["decisions"])) for n, each in saved.items()])
        claims = saved[ranked[0].history]["audit"]
        audit = problem.audit({Architecture(each): problem.sign * claim for each, claim in claims})
        return SearchResult(ranked, [job.history() for job in jobs], audit)
