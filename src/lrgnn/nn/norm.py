"""Batch norm whose statistics for evaluation are measured, not trailed."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm


class BatchNorm(nn.BatchNorm1d):
    """It stores statistics only while its momentum is above 0, in training mode or not."""

    momentum: float

    def __init__(self, features: int) -> None:
        super().__init__(features, momentum=0.0)

    def forward(self, x: Tensor) -> Tensor:
        # One row has no variance, so it is normalised as in evaluation.
        momentum = self.momentum or 0.0  # Lightning's weight averaging sets it to None.
        from_batch = (self.training or momentum > 0) and len(x) > 1
        stored = self.running_mean, self.running_var
        return functional.batch_norm(x, *stored, self.weight, self.bias, from_batch, momentum)


@torch.no_grad()
def calibrate(network: nn.Module, loader: Iterable[Any]) -> None:
    """Set every batch norm's statistics to their mean over `loader`, under the present weights.

    A running average lags behind these networks so far that their validation score stays near
    chance until the learning rate has fallen. Give it shuffled batches of training examples.
    """
    norms = {each: each.momentum for each in network.modules() if isinstance(each, _BatchNorm)}
    was_training = network.training
    network.eval()  # without dropout
    try:
        for count, batch in enumerate(loader, start=1):
            for norm in norms:
                norm.train().momentum = 1 / count
            network(batch)
    finally:
        for norm, momentum in norms.items():
            norm.momentum = momentum
        set_momentum(network, 0.0)
        network.train(was_training)


def has_norms(network: nn.Module) -> bool:
    return any(isinstance(module, _BatchNorm) for module in network.modules())


def set_momentum(network: nn.Module, momentum: float) -> None:
    for module in network.modules():
        if isinstance(module, BatchNorm):
            module.momentum = momentum
