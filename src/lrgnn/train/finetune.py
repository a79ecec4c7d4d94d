"""Training one network on one fold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from pytorch_lightning.callbacks import StochasticWeightAveraging, WeightAveraging
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import lr_scheduler

from lrgnn.config.settings import VALIDATION_TIMES, TrainConfig
from lrgnn.core.metrics import standard_error
from lrgnn.core.specs import resolve
from lrgnn.core.task import Task
from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch, split_into_batches
from lrgnn.data.graphs import Indices
from lrgnn.nn.norm import calibrate, has_norms, set_momentum
from lrgnn.train.learner import FitContext
from lrgnn.train.modules import FoldModule
from lrgnn.train.optimizers import Muon, make_optimizer, usual_arguments

_MAX_CALIBRATION_BATCHES = 8
_CLEARLY_BETTER = 3  # standard errors. The best of many epochs is one or two ahead by luck.
_COOLDOWN = 0.4  # the last share of the training, in which the learning rate falls
_SHARPENING = 0.3  # the temperature of the network's own predictions
_RAMP = 0.5  # of the training, over which consistency grows: early predictions are guesses


class FinetuneModule(FoldModule):
    """Trains one derived network on one fold.

    It keeps the mean weights of the later epochs under `train.averaging`, and otherwise those with
    the best validation score. It trains the search's candidates, the tuning trials and the tested
    networks. Subclass it with `train.module._target_=`, and pass the constructor's arguments on.

    Args:
        network: It maps a batch to logits [examples, outputs].
        settings: The run's `train.*` keys.
        context: The data, the fold and the seed.
    """

    def __init__(self, network: nn.Module, settings: TrainConfig, context: FitContext) -> None:
        super().__init__(context)
        self.network, self.settings = network, context.sized(settings)
        self.best = (-math.inf, -math.inf)  # the signed score, then the lower loss
        self.best_weights: dict[str, Tensor] = {}
        self.best_logits: Tensor | None = None
        self._has_norms = has_norms(network)
        self._mean_weights: list[Tensor] = []
        self._averaged_epochs = 0

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, self.current_epoch])
        return self.shuffled(self.fold.train, random)

    def plan_validation(self) -> list[Indices]:
        return split_into_batches(self.fold.validation[self._order], self.settings.batch_size)

    @cached_property
    def _order(self) -> Indices:
        """Texts are validated from short to long, so that batches hold little padding."""
        graphs, rows = self.store.graphs, self.fold.validation
        return graphs.sizes[rows].argsort(kind="stable") if graphs.text else np.arange(len(rows))

    def trainer_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if VALIDATION_TIMES.intersection(arguments):
            return arguments
        return arguments | {"val_check_interval": 1 / self.settings.validations}

    def configure_optimizers(self) -> Any:
        optimizer = self.configure_optimizer()
        if (scheduler := self.configure_scheduler(optimizer)) is None:
            return optimizer
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "monitor": "val/loss", "strict": False},
        }

    def configure_optimizer(self) -> torch.optim.Optimizer:
        settings = self.settings
        arguments = usual_arguments(settings, settings.lr) | settings.optimizer_arguments
        how = settings.hidden, self.can_fuse, arguments, self.store.graphs.rules.muon_by_role
        built = make_optimizer(settings.optimizer, self, *how)
        if isinstance(built, Muon) and self.trainer.precision == "bf16-mixed":
            built.dtype = torch.bfloat16
        return built

    def configure_scheduler(self, optimizer: torch.optim.Optimizer) -> Any:
        """It takes a step after each epoch."""
        name, epochs = self.settings.scheduler, self.settings.epochs
        options = self.settings.scheduler_arguments
        if name == "none":
            return None
        if shape := {"cosine": cosine, "cooldown": cooldown}.get(name):
            return lr_scheduler.LambdaLR(optimizer, lambda epoch: shape(epoch / epochs), **options)
        if name == "plateau":
            options = {"factor": 0.5, "patience": max(1, epochs // 10)} | options
            return lr_scheduler.ReduceLROnPlateau(optimizer, **options)
        return resolve(name)(optimizer, **options)

    def optimizer_step(
        self, epoch: int, batch_idx: int, optimizer: Any, *args: Any, **kwargs: Any
    ) -> None:
        """While it warms up, the step takes a growing share of the learning rate."""
        done = self.epochs_after(batch_idx)
        share = done / max(done, self.settings.warm_up * self.settings.epochs)
        lrs = [(group, group["lr"]) for group in optimizer.param_groups if share < 1]
        for group, lr in lrs:
            group["lr"] = lr * share
        super().optimizer_step(epoch, batch_idx, optimizer, *args, **kwargs)
        for group, lr in lrs:
            group["lr"] = lr

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if self.settings.norm_statistics == "running":
            set_momentum(self.network, 0.1)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return supervised_loss(logits, batch, self.task, self.settings)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        progress = self.current_epoch / self.settings.epochs
        return training_loss(self.network, batch, self.loss, self.settings.consistency, progress)

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        if self.current_epoch < round((1 - self.settings.averaging) * self.settings.epochs):
            return
        self._averaged_epochs += 1
        weights = [each.detach().float() for each in self.network.parameters()]
        self._mean_weights = self._mean_weights or [each.clone() for each in weights]
        for mean, weight in zip(self._mean_weights, weights, strict=True):
            mean.lerp_(weight, 1 / self._averaged_epochs)

    def on_validation_epoch_start(self) -> None:
        if self.settings.norm_statistics == "running":
            set_momentum(self.network, 0.0)
        elif self._has_norms and not self.trainer.sanity_checking:
            precision = self.trainer.precision_plugin
            with precision.forward_context():
                calibrate(self.network, map(precision.convert_input, self._sample()))

    def on_validation_batch_end(self, outputs: Any, *args: Any, **kwargs: Any) -> None:
        if not self._logits:  # Now, since a callback may have swapped in averaged weights.
            self._validated = {k: v.clone() for k, v in self.network.state_dict().items()}
        super().on_validation_batch_end(outputs, *args, **kwargs)

    def _sample(self) -> Iterator[Batch]:
        plan = self.plan_epoch()
        return map(self.store.batch, plan[: max(2, min(len(plan) // 6, _MAX_CALIBRATION_BATCHES))])

    @torch.no_grad()
    def keep_final_weights(self) -> None:
        """The model predicts in float32, so its statistics and its score must come from that."""
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        set_momentum(self.network.eval(), 0.0)
        # Stochastic weight averaging ends by loading its average, which is then the model.
        has_callback = any(isinstance(each, StochasticWeightAveraging) for each in callbacks)
        validated_own_mean = any(isinstance(each, WeightAveraging) for each in callbacks)
        if has_callback and not self.trainer.should_stop:
            self._validate_again(measure_norms=True)
        elif self.diverged or validated_own_mean or not self._keep_mean_weights():
            self.network.load_state_dict(self.best_weights)
            if self.trainer.precision != "32-true":
                self._validate_again(self.settings.norm_statistics == "measured")
        if self.best_logits is not None:
            places = to_device(self._order.argsort(), self.best_logits.device)
            self.best_logits = self.best_logits[places]

    def _keep_mean_weights(self) -> bool:
        """Not after an early stop, nor if one epoch was clearly better, as a late one can be."""
        if not self._mean_weights or self.epochs_done < self.settings.epochs:
            return False
        for weight, mean in zip(self.network.parameters(), self._mean_weights, strict=True):
            weight.copy_(mean)
        of_best_epoch, best = self.best_logits, self.best[0]
        _, score = self.judge(self._validate_again(measure_norms=True))
        noise = standard_error(self.task.metric, best, len(self.fold.validation))
        is_refit = np.isin(self.fold.validation, self.fold.train).all()  # It has no fair judge.
        if is_refit or self.task.sign * score >= best - _CLEARLY_BETTER * noise:
            return True
        self.best_logits = of_best_epoch
        return False

    def _validate_again(self, measure_norms: bool) -> Tensor:
        if self._has_norms and measure_norms:
            calibrate(self.network, self._sample())
        batches = map(self.store.batch, self.plan_validation())
        self.best_logits = torch.cat([self(batch) for batch in batches])
        return self.best_logits

    def validated(self, logits: Tensor) -> tuple[float, float]:
        loss, score = super().validated(logits)
        if not self.diverged and (rank := (self.task.sign * score, -loss)) > self.best:
            self.best, self.best_logits = rank, logits
            self.best_weights = self._validated
        if loss == 0:  # No later epoch could be kept in place of this one.
            self.trainer.should_stop = True
        return loss, score


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def cooldown(progress: float) -> float:
    """The full rate, and then a straight fall towards zero."""
    return min(1.0, (1 - progress) / _COOLDOWN)


def training_loss(
    network: nn.Module,
    batch: Batch,
    supervised: Callable[[Tensor, Batch], Tensor],
    consistency: float,
    progress: float,
) -> Tensor:
    """`progress` runs from 0 to 1 over the epochs."""
    if not consistency:
        return supervised(network(batch), batch)
    # Every node, under dropout, should give a sharper form of the prediction that it gives without.
    every_node = replace(batch, target_nodes=torch.arange(len(batch.x), device=batch.x.device))
    with torch.no_grad():
        predictions = (network.eval()(every_node) / _SHARPENING).softmax(dim=1)
    logits = network.train()(every_node)
    disagreement = (logits.softmax(dim=1) - predictions).square().sum(dim=1).mean()
    weight = consistency * min(1.0, progress / _RAMP)
    return supervised(logits[batch.target_nodes], batch) + weight * disagreement


def supervised_loss(logits: Tensor, batch: Batch, task: Task, settings: TrainConfig) -> Tensor:
    if (smoothing := settings.label_smoothing) and task.kind == "classification":
        return functional.cross_entropy(logits, batch.targets, label_smoothing=smoothing)
    return task.loss(logits, batch.targets)
