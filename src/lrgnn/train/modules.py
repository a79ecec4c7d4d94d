"""What the LightningModules share: batches from a `GraphStore`, validation, and what they log."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn

from lrgnn.core.errors import UserError
from lrgnn.core.runtime import has_quick_bfloat16
from lrgnn.data.batching import Batch, GraphStore, with_round_sizes
from lrgnn.data.graphs import Indices
from lrgnn.train.learner import FitContext, Row

BFLOAT16_FROM = 80_000  # numbers in one state of a batch


@dataclass
class Batches:
    """A data loader that asks `plan` anew for each epoch's batches."""

    store: GraphStore
    plan: Callable[[], Sequence[Indices]]

    def __iter__(self) -> Iterator[Batch]:
        yield from map(self.store.batch, self.plan())

    def __len__(self) -> int:
        return len(self.plan())


class FoldModule(pl.LightningModule):
    """It logs train/loss, val/loss and val/score once for each epoch."""

    network: nn.Module
    settings: Any  # with a batch_size

    def __init__(self, context: FitContext) -> None:
        super().__init__()
        self.store, self.fold, self.seed = context.store, context.fold, context.seed
        self.task = context.store.graphs.schema.task
        self.metrics: Row = {}  # of this epoch, in double precision, which self.log does not keep
        self.diverged, self._pace = False, context.pace
        self.epochs_done = 0.0
        self._losses: list[Tensor] = []
        self._logits: list[Tensor] = []

    @property
    def can_fuse(self) -> bool:
        """A fused optimiser unscales by itself, so Lightning could not clip before its step."""
        return not (self.clips and hasattr(self.trainer.precision_plugin, "scaler"))

    @property
    def clips(self) -> bool:
        return bool(self.trainer.gradient_clip_val)

    def gains_from_bfloat16(self) -> bool:
        """Small states stay in the cache either way, and then the casts only cost."""
        width = getattr(self.network, "bfloat16_width", 0)
        nodes = self.store.graphs.sizes.mean() * min(len(self.fold.train), self.settings.batch_size)
        return (
            self.store.device == "cpu" and nodes * width >= BFLOAT16_FROM and has_quick_bfloat16()
        )

    def shuffled(self, indices: Indices, random: np.random.Generator) -> list[Indices]:
        batches = self.store.shuffled(indices, self.settings.batch_size, random)
        graphs, precision = self.store.graphs, self._trainer and self._trainer.precision
        # Batches of texts repeat their shapes already, and a trade would pad them.
        any_shape = graphs.example == "graph" and not graphs.text
        if precision == "bf16-mixed" and self.store.device == "cpu" and any_shape:
            return with_round_sizes(batches, graphs.sizes)
        return batches

    def plan_epoch(self) -> Sequence[Indices]:
        raise NotImplementedError

    def plan_validation(self) -> Sequence[Indices]:
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        return self.network(batch)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """What training minimises."""
        return self.task.loss(logits, batch.targets)

    def train_dataloader(self) -> Batches:
        return Batches(self.store, self.plan_epoch)

    def val_dataloader(self) -> Any:
        return Batches(self.store, self.plan_validation)

    def transfer_batch_to_device(self, batch: Any, *_: Any, **__: Any) -> Any:
        return batch  # The store is on the device.

    def epochs_after(self, batch_idx: int) -> float:
        return self.current_epoch + (batch_idx + 1) / self.trainer.num_training_batches

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_idx: int) -> None:
        self.epochs_done = self.epochs_after(batch_idx)
        self._pace(self.epochs_done / (self.trainer.max_epochs or 1))
        if outputs:
            self._losses.append(outputs["loss"].detach())
        if batch_idx + 1 == self.trainer.num_training_batches and self._losses:
            mean = float(torch.stack(self._losses).mean()) * self.trainer.accumulate_grad_batches
            self.log_exactly({"train/loss": mean})
            self._losses = []

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """It returns the logits, which are scored together once all are there."""
        return self(batch)

    def on_validation_batch_end(self, outputs: Any, *_: Any, **__: Any) -> None:
        if not isinstance(outputs, Tensor):
            raise UserError("validation_step must return the logits, as super()'s does.")
        self._logits.append(outputs.float())

    def on_validation_epoch_end(self) -> None:
        logits, self._logits = torch.cat(self._logits), []
        if not self.trainer.sanity_checking:
            self.validated(logits)

    def validated(self, logits: Tensor) -> tuple[float, float]:
        loss, score = self.judge(logits)
        self.log_exactly({"val/loss": loss, "val/score": score})
        return loss, score

    def judge(self, logits: Tensor) -> tuple[float, float]:
        """The loss and the score of the whole validation set."""
        targets = torch.cat([self.store.targets(part) for part in self.plan_validation()])
        logits, targets = logits.cpu(), targets.cpu()  # MPS has no double precision.
        loss = float(self.task.loss(logits, targets))
        return loss, self.task.score(logits, targets) if math.isfinite(loss) else math.nan

    def log_exactly(self, values: Row) -> None:
        self.metrics |= values
        for name, value in values.items():
            self.log(name, value, on_step=False, on_epoch=True, batch_size=1)
        if not math.isfinite(sum(values.values())):
            self.diverged = self.trainer.should_stop = True

    def trainer_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Those of the user's that the Trainer is to get."""
        return arguments
