"""A supernet trained on uniformly drawn architectures, which then scores any architecture."""

from itertools import count, islice
from random import Random

import numpy as np
import torch
from torch import Tensor

from lrgnn.data.graphs import Indices
from lrgnn.runtime import derive_seed
from lrgnn.search.supernet import SupernetModule
from lrgnn.training.trainer import EpochSteps


class SinglePathModule(SupernetModule):
    def prepare(self, device: str) -> None:
        # Even to skip the rest, the optimiser would have to visit tens of thousands of tensors.
        self._touched: dict[Tensor, None] = {}
        for parameter in self.network_parameters:
            parameter.register_post_accumulate_grad_hook(self._touched.setdefault)

    def train_dataloader(self) -> EpochSteps[Indices]:
        return EpochSteps(self.plan_epoch)

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, len(self.history)])
        size, steps = self.settings.batch_size, self.settings.steps
        passes = (self.store.shuffled(self.fold.train, size, random) for _ in count())
        return list(islice((b for each in passes for b in each), steps)) if steps else next(passes)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._losses: list[Tensor] = []
        self._paths = Random(derive_seed(self.seed, len(self.history), "paths"))

    def training_step(self, indices: Indices) -> None:
        batch, paths = self.store.batch(indices), self.settings.paths
        for _ in range(paths):
            logits = self.network.along(self.space.draw(self._paths))(batch)
            loss = self.task.loss(logits, batch.targets)
            (loss / paths).backward()
            self._losses.append(loss.detach())
        (optimizer,) = self.adams
        optimizer.param_groups[0]["params"] = list(self._touched)
        optimizer.step()
        optimizer.zero_grad()
        optimizer.param_groups[0]["params"] = self.network_parameters
        self._touched.clear()

    def on_train_epoch_end(self) -> None:
        self.record({}, {"train_loss": float(torch.stack(self._losses).mean())})
