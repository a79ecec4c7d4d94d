"""Train a supernet and its architecture weights in turn: the paper's Algorithm 2."""

import math
import time
from collections.abc import Callable
from itertools import cycle
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from lrgnn.config import SearchConfig
from lrgnn.data.batching import GraphStore, split_into_batches
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.splits import Fold
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.nn.choice import one_hot
from lrgnn.runtime import derive_seed
from lrgnn.search.alpha import Alpha
from lrgnn.search.history import Epoch, mean_entropy
from lrgnn.training.trainer import EpochSteps, StoreModule, evaluate, follow_cosine

Step = tuple[Literal["weights", "alpha"], Indices]


class SupernetModule(StoreModule):
    """Everything random in an epoch is seeded from the epoch, so a resumed search is exact."""

    def __init__(
        self,
        model: Lrgnn,
        settings: SearchConfig,
        graphs: Graphs,
        fold: Fold,
        seed: int,
        device: str,
        after_epoch: Callable[["SupernetModule"], None] = lambda module: None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.space, self.settings, self.task = model.space, settings, graphs.schema.task
        self.fold, self.seed, self.after_epoch = fold, seed, after_epoch
        self.store = GraphStore(graphs, device)
        torch.manual_seed(seed)
        self.network = model.network(graphs.schema, settings.hidden, settings.dropout).to(device)
        self.alpha = Alpha(model.space).to(device)
        self.network_parameters = list(self.network.parameters())
        self.adams = [
            torch.optim.Adam(
                self.network_parameters, weight_decay=settings.weight_decay, fused=True
            ),
            torch.optim.Adam(
                [self.alpha.logits], weight_decay=settings.alpha_weight_decay, fused=True
            ),
        ]
        self.history: list[Epoch] = []

    @property
    def temperature(self) -> float:
        first, last = self.settings.temperature
        return first + (last - first) * len(self.history) / max(1, self.settings.epochs - 1)

    def configure_optimizers(self) -> list[torch.optim.Adam]:
        return self.adams

    def train_dataloader(self) -> EpochSteps[Step]:
        return EpochSteps(self.plan_epoch)

    def plan_epoch(self) -> list[Step]:
        random = np.random.default_rng([self.seed, len(self.history), 0])
        size = self.settings.batch_size
        train = split_into_batches(random.permutation(self.fold.train), size)
        validation = split_into_batches(random.permutation(self.fold.validation), size)
        weight_steps: list[Step] = [("weights", indices) for indices in train]
        alpha_steps: list[Step] = [("alpha", indices) for indices in validation]
        if self.settings.alternate == "pass":
            return weight_steps + alpha_steps
        return [step for pair in zip(weight_steps, cycle(alpha_steps)) for step in pair]

    def on_train_epoch_start(self) -> None:
        settings, epoch = self.settings, len(self.history)
        self._started = time.perf_counter()
        self._losses: dict[str, list[Tensor]] = {"weights": [], "alpha": []}
        self._noise = np.random.default_rng([self.seed, epoch, 1])
        torch.manual_seed(derive_seed(self.seed, epoch))
        follow_cosine(self.adams[0], settings.lr, epoch / settings.epochs)
        follow_cosine(self.adams[1], settings.alpha_lr, epoch / settings.epochs)
        self.alpha.snapshot()

    def training_step(self, step: Step) -> None:
        moving, indices = step
        # Autograd then computes nothing for the side that stays still.
        for parameter in self.network_parameters:
            parameter.requires_grad = moving == "weights"
        self.alpha.logits.requires_grad = moving == "alpha"
        optimizer = self.adams[moving == "alpha"]
        batch = self.store.batch(indices)
        noise = self._noise if self.settings.name == "gumbel" else None
        mixture = self.alpha.sample(self.temperature, self.settings.threshold, noise)
        loss = self.task.loss(self.network(batch, mixture), batch.targets)
        if loss.requires_grad:  # A cold sample can leave alpha with nothing to decide.
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        self._losses[moving].append(loss.detach())

    def on_train_epoch_end(self) -> None:
        train_loss, alpha_loss = (float(torch.stack(v).mean()) for v in self._losses.values())
        self.alpha.snapshot()
        weights = self.alpha.weights()
        architecture = self.space.derive(weights)
        mixture = one_hot(architecture)  # what would be derived now, not the last sample
        # No stored statistics fit every architecture, so each batch is normalised by its own.
        # It must mix the classes, by which datasets are often sorted.
        mixed = np.random.default_rng(self.seed).permutation(self.fold.validation)
        batches = self.store.batches(mixed, self.settings.batch_size)
        loss, score = evaluate(lambda batch: self.network(batch, mixture), batches, self.task)
        metrics = {
            "temperature": self.temperature,
            "entropy": mean_entropy(weights),
            "train_loss": train_loss,
            "alpha_loss": alpha_loss,
            "validation_loss": loss,
            "validation_score": score,
            "depth": self.space.depth(architecture),
            "seconds": time.perf_counter() - self._started,
        }
        if math.isfinite(sum(metrics.values())) and self.alpha.logits.isfinite().all():
            self.history.append(Epoch(weights, metrics))
            self.after_epoch(self)
        else:
            self.trainer.should_stop = True
