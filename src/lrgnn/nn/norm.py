"""Batch norm for small datasets and odd graphs."""

from torch import Tensor, nn
from torch.nn import functional


class BatchNorm(nn.BatchNorm1d):
    """Its running statistics start as a plain mean, so a few steps are enough to evaluate with."""

    momentum: float  # 0 leaves the running statistics alone
    _steps = 0  # counted on the host: reading a tensor would wait for the device

    def forward(self, x: Tensor) -> Tensor:
        # One node has no variance, so it is normalised as in evaluation.
        from_batch = self.training and len(x) > 1
        momentum = 0.0
        if from_batch and self.momentum:
            self._steps += 1
            momentum = max(self.momentum, 1 / self._steps)
        return functional.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, from_batch, momentum
        )
