"""A supernet that trains one sampled architecture at a time."""

from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrgnn.core.runtime import derive_seed
from lrgnn.core.space import Architecture
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Indices
from lrgnn.nas.weight_sharing import WEIGHTS, SupernetModule


class SinglePathModule(SupernetModule):
    """Trains a supernet on uniformly sampled architectures, as AutoAttend does (Guan et al., 2021).

    It has no validation of its own. Its arguments are those of `AlternatingModule`, without
    `noise`.
    """

    def val_dataloader(self) -> Any:
        return []

    def plan_epoch(self) -> list[Indices]:
        random = np.random.default_rng([self.seed, self.current_epoch])
        return self.training_batches(self.settings.steps, random)

    def on_train_start(self) -> None:
        # Even to skip the rest, the optimiser would have to visit tens of thousands of tensors.
        self._touched: dict[Tensor, None] = {}
        for parameter in self.network_parameters:
            parameter.register_post_accumulate_grad_hook(self._touched.setdefault)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._paths = Random(derive_seed(self.seed, self.current_epoch, "paths"))

    def draw(self) -> Architecture:
        return self.space.draw(self._paths)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        losses = []
        for _ in range(paths := self.settings.paths):
            loss = self.loss(self.network.along(self.draw())(batch), batch)
            self.manual_backward(loss / paths)
            losses.append(loss.detach())
        group = self.trainer.optimizers[0].param_groups[0]
        every, group["params"] = group["params"], list(self._touched)
        self.step(WEIGHTS)
        group["params"] = every
        self._touched.clear()
        return torch.stack(losses).mean()
