"""Train one derived network on one fold."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from lrgnn.data.batching import GraphStore
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.splits import Fold
from lrgnn.files import read_json, write_json
from lrgnn.models.catalogue import Model
from lrgnn.models.saved import save_tensors
from lrgnn.nn.norm import BatchNorm, calibrate, set_momentum
from lrgnn.runtime import Compute
from lrgnn.settings import TrainConfig, sign
from lrgnn.space import Architecture
from lrgnn.training.objective import training_loss
from lrgnn.training.smoothness import mean_distance
from lrgnn.training.trainer import EpochSteps, StoreModule, evaluate, follow_cosine, train

_MAX_CALIBRATION_BATCHES = 8


@dataclass(frozen=True)
class FitResult:
    """Scores at the epoch with the best validation score."""

    curve: list[dict[str, float]]  # for each epoch: train_loss, validation_loss, validation_score
    validation: float | None  # None if the loss stopped being finite
    test: float | None
    parameters: int
    seconds: float
    distance: float | None = None  # between the nodes of the test set, if asked for
    members: Sequence[float] = ()  # of an ensemble: the test score of each
    member_diverged: bool = False


@dataclass(frozen=True, eq=False)
class Fit:
    """A job. Its result is kept at `path`, so it runs once however often the run restarts."""

    path: Path
    model: Model
    architecture: Architecture
    settings: TrainConfig
    graphs: Graphs
    fold: Fold
    seed: int
    test: Indices | None = None
    weights: Path | None = None  # where to keep those that were tested

    @property
    def logits(self) -> Path:
        """Where a member of an ensemble keeps its answers."""
        return self.path.with_suffix(".logits.safetensors")

    def coloured_graphs(self) -> Graphs:
        """With the palette of this fold, if the network is to have one."""
        if not self.model.settings.colours or self.settings.colour_dropout == 1:
            return self.graphs
        return self.graphs.coloured(self.model.settings.colours, self.fold.train)

    def finished(self) -> FitResult | None:
        return FitResult(**read_json(self.path)) if self.path.exists() else None

    def work_done(self) -> float:
        return self.settings.epochs * self.path.exists()

    def run(self, compute: Compute) -> None:
        started = time.perf_counter()
        torch.manual_seed(self.seed)
        settings = self.settings
        graphs = self.coloured_graphs()
        network = self.model.build(graphs.schema, settings, self.architecture)
        module = FinetuneModule(network, settings, graphs, self.fold, self.seed, compute.device)
        train(module, settings.epochs, compute.device)
        test = distance = None
        if self.test is not None and module.best_weights:
            network.to(compute.device).load_state_dict(module.best_weights)
            test = module.evaluate(self.test)[1]
            if self.weights:
                save_tensors(self.weights, network.state_dict())
            if settings.ensemble > 1:
                parts = {"validation": self.fold.validation, "test": self.test}
                save_tensors(self.logits, {name: module.logits(p) for name, p in parts.items()})
            if self.model.settings.distance:
                batches = module.store.batches(self.test, settings.batch_size)
                distance = mean_distance(cast(Any, network).node_states, batches)
        result = FitResult(
            curve=module.curve,
            validation=None if module.diverged else module.sign * module.best[0],
            test=test,
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            seconds=time.perf_counter() - started,
            distance=distance,
        )
        write_json(self.path, asdict(result))


class FinetuneModule(StoreModule):
    def __init__(
        self,
        network: nn.Module,
        settings: TrainConfig,
        graphs: Graphs,
        fold: Fold,
        seed: int,
        device: str,
    ) -> None:
        super().__init__()
        self.network, self.settings, self.task = network, settings, graphs.schema.task
        self.sign = sign(self.task.metric)
        self.fold, self.seed = fold, seed
        self.store = GraphStore(graphs, device)
        self.curve: list[dict[str, float]] = []
        self.best = (-math.inf, -math.inf)  # the signed score, then the lower loss
        self.best_weights: dict[str, Tensor] = {}
        self.diverged = False
        self._losses: list[Tensor] = []
        self._has_norms = any(isinstance(module, BatchNorm) for module in network.modules())

    @property
    def _progress(self) -> float:
        return len(self.curve) / self.settings.epochs

    def evaluate(self, indices: Indices) -> tuple[float, float]:
        batches = self.store.batches(indices, self.settings.batch_size)
        set_momentum(self.network, 0.0)
        return evaluate(self.network.eval(), batches, self.task)

    @torch.no_grad()
    def logits(self, indices: Indices) -> Tensor:
        batches = self.store.batches(indices, self.settings.batch_size)
        return torch.cat([self.network(batch) for batch in batches])

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, len(self.curve)])
        return self.store.shuffled(self.fold.train, self.settings.batch_size, random)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        settings = self.settings
        options: dict[str, Any] = {"lr": settings.lr, "weight_decay": settings.weight_decay}
        if settings.optimizer == "adam":
            return torch.optim.Adam(self.parameters(), fused=True, **options)
        return torch.optim.Adagrad(self.parameters(), fused=self.device.type == "cpu", **options)

    def train_dataloader(self) -> EpochSteps[Indices]:
        return EpochSteps(self.plan_epoch)

    def on_train_epoch_start(self) -> None:
        follow_cosine(self.trainer.optimizers[0], (self.settings.lr, 0.0), self._progress)
        self._losses = []
        self.network.train()
        set_momentum(self.network, 0.1 if self.settings.norm_statistics == "running" else 0.0)

    def training_step(self, indices: Indices) -> Tensor:
        batch = self.store.batch(indices)
        loss = training_loss(self.network, batch, self.task, self.settings, self._progress)
        self._losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        train_loss = float(torch.stack(self._losses).mean())
        if self.settings.norm_statistics == "measured" and self._has_norms:
            plan = self.plan_epoch()
            sample = plan[: max(2, min(len(plan) // 6, _MAX_CALIBRATION_BATCHES))]
            calibrate(self.network.eval(), map(self.store.batch, sample))
        loss, score = self.evaluate(self.fold.validation)
        if not math.isfinite(train_loss + loss):
            self.diverged = self.trainer.should_stop = True
            return
        self.curve.append(
            {"train_loss": train_loss, "validation_loss": loss, "validation_score": score}
        )
        if (self.sign * score, -loss) > self.best:
            self.best = self.sign * score, -loss
            self.best_weights = {k: v.clone() for k, v in self.network.state_dict().items()}
