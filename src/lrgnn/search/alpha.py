"""The architecture weights, and the paper's Equation 1."""

import numpy as np
import torch
from torch import Tensor, nn

from lrgnn.core.space import SearchSpace, Weights
from lrgnn.nn.choice import Mixture
from lrgnn.nn.functional import Weight

_INITIAL_SPREAD = 1e-3  # only there to break ties


class Alpha(nn.Module):
    """One row of logits for each decision, padded to the longest.

    What to skip is decided on the host, from the copy that `snapshot` took, so that no step waits
    for the device. The weights themselves come from the live logits.
    """

    def __init__(self, space: SearchSpace) -> None:
        super().__init__()
        self.decisions = space.decisions
        counts = np.array([len(decision.options) for decision in self.decisions])
        self._padding = np.where(np.arange(counts.max()) < counts[:, None], 0.0, -np.inf)
        self.logits = nn.Parameter(_INITIAL_SPREAD * torch.randn(self._padding.shape))
        self.snapshot()

    def snapshot(self) -> None:
        self._host_logits = self.logits.detach().cpu().double().numpy() + self._padding

    def weights(self) -> Weights:
        """The softmax of the last snapshot, with no noise and at temperature 1."""
        rows = _softmax(self._host_logits).tolist()
        return {
            decision.name: dict(zip(decision.options, row, strict=False))
            for decision, row in zip(self.decisions, rows, strict=True)
        }

    def sample(
        self, temperature: float, threshold: float, random: np.random.Generator | None
    ) -> Mixture:
        """Gumbel-softmax weights, or without `random` softmax weights.

        Options lighter than `threshold` are left out, and the rest share their weight.
        """
        shape = self._padding.shape
        noise = np.zeros(shape) if random is None else random.gumbel(size=shape)
        expected = _softmax((self._host_logits + noise) / temperature)
        cut = np.minimum(threshold, expected.max(axis=1, keepdims=True))
        kept = (expected >= cut) & np.isfinite(self._padding)
        offsets = self._to_device(np.where(kept, noise, -np.inf)).to(self.logits.dtype)
        weights = ((self.logits + offsets) / temperature).softmax(dim=1)

        contested = kept & (kept.sum(axis=1, keepdims=True) > 1)
        live = iter(weights.flatten()[self._to_device(np.flatnonzero(contested))].unbind())
        mixture: dict[str, dict[str, Weight]] = {decision.name: {} for decision in self.decisions}
        for row, column in np.argwhere(kept).tolist():
            decision = self.decisions[row]
            weight = next(live) if contested[row, column] else None
            mixture[decision.name][decision.options[column]] = weight
        return mixture

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.logits.device, non_blocking=True)


def _softmax(logits: np.ndarray) -> np.ndarray:
    return torch.from_numpy(logits).softmax(dim=1).numpy()
