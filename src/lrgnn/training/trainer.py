"""What the LightningModules share: a quiet Trainer, the schedule and evaluation."""

import logging
import math
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor

from lrgnn.data.batching import Batch
from lrgnn.errors import Interrupted
from lrgnn.task import Task

Step = TypeVar("Step")


@dataclass
class EpochSteps(Generic[Step]):
    """A data loader that asks `plan` anew for each epoch's steps."""

    plan: Callable[[], Sequence[Step]]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.plan())

    def __len__(self) -> int:
        return len(self.plan())


class StoreModule(pl.LightningModule):
    """A module whose steps are graph indices, which it slices out of data on the device."""

    def transfer_batch_to_device(self, batch: Any, *_: Any, **__: Any) -> Any:
        return batch


def train(module: pl.LightningModule, epochs: int, device: str) -> None:
    for library in "pytorch_lightning", "lightning_fabric":
        logging.getLogger(library).setLevel(logging.WARNING)
    # Lightning ends a fit on SIGTERM, but under Slurm a job must live on to be requeued.
    handler = signal.getsignal(signal.SIGTERM)
    keep_handler = LambdaCallback(on_train_start=lambda *_: signal.signal(signal.SIGTERM, handler))
    with warnings.catch_warnings():
        # Advice on loaders, loggers and idle accelerators, none of which applies.
        warnings.filterwarnings("ignore", module=r"(pytorch_lightning|lightning_fabric)\b")
        trainer = pl.Trainer(
            accelerator=device,
            devices=1,
            max_epochs=epochs,
            barebones=True,
            callbacks=[keep_handler],
            # Under Slurm, Lightning would take over the signals that submitit requeues on.
            plugins=[LightningEnvironment()],
        )
        try:
            trainer.fit(module)
        except SIGTERMException:  # It came before the first epoch, and would exit with status 0.
            raise Interrupted(signal.SIGTERM) from None


def follow_cosine(optimizer: torch.optim.Optimizer, ends: Sequence[float], progress: float) -> None:
    """Set the learning rate from the epoch alone, so that a resumed run needs no scheduler."""
    first, last = ends
    for group in optimizer.param_groups:
        group["lr"] = last + (first - last) * (1 + math.cos(math.pi * progress)) / 2


@torch.no_grad()
def evaluate(
    predict: Callable[[Batch], Tensor], batches: Iterable[Batch], task: Task
) -> tuple[float, float]:
    """The loss and the score over all of `batches`."""
    pairs = [(predict(batch), batch.targets) for batch in batches]
    logits, targets = (torch.cat(parts) for parts in zip(*pairs, strict=True))
    loss = float(task.loss(logits, targets))
    return loss, task.score(logits, targets) if math.isfinite(loss) else math.nan
