"""What a derived network's training minimises: the task's loss, and two regularisers."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.config.settings import TrainConfig
from lrgnn.core.task import Task
from lrgnn.data.batching import Batch

_SHARPENING = 0.3  # the temperature of the network's own predictions
_RAMP = 0.5  # of the training, over which consistency grows: early predictions are guesses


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
