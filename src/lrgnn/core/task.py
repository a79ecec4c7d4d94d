"""What is being predicted: its loss, its metric, and its predictions in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from lrgnn.core.metrics import Answers, score, sign
from lrgnn.core.tensors import to_device

Predictions = dict[str, np.ndarray]  # a column for each thing that is predicted
_PSEUDO_COUNT = 0.5  # A class that training never saw is unlikely, but not impossible.


class _Task:
    kind: str
    metric: str
    is_cost: bool  # whether lower is better, for a metric of the user's own

    @property
    def sign(self) -> int:
        """Scores times this are better the higher they are."""
        return -1 if self.is_cost else sign(self.metric)

    def fitted_on(self, targets: np.ndarray) -> Self:
        return self

    def constant_logits(self, targets: np.ndarray) -> Tensor:
        """[outputs]: the best guess that knows only these training targets."""
        raise NotImplementedError

    def expected(self, logits: Tensor) -> Tensor:
        """[examples, outputs], in the terms of `encoded`."""
        return logits

    def encoded(self, targets: Tensor) -> Tensor:
        """[examples, outputs] numbers, with NaN where missing."""
        return targets

    def answers(self, logits: Tensor, targets: Tensor) -> Answers:
        return Answers(self.kind, logits.detach().double().numpy(), targets.double().numpy())

    def score(self, logits: Tensor, targets: Tensor) -> float:
        return score(self.metric, self.answers(logits, targets))


@dataclass(frozen=True)
class Classification(_Task):
    """Targets are [examples] places in `classes`. Of two classes the second is the positive."""

    name: str
    classes: tuple[str, ...]
    metric: str = "accuracy"
    kind: Literal["classification"] = "classification"
    is_cost: bool = False

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets)

    def constant_logits(self, targets: np.ndarray) -> Tensor:
        counts = np.bincount(targets, minlength=self.outputs)
        return torch.from_numpy(np.log(counts + _PSEUDO_COUNT))

    def expected(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def encoded(self, targets: Tensor) -> Tensor:
        return (targets.unsqueeze(1) == torch.arange(self.outputs, device=targets.device)).float()

    def answers(self, logits: Tensor, targets: Tensor) -> Answers:
        return super().answers(self.expected(logits.double()), self.encoded(targets))

    def decode(self, logits: Tensor) -> Predictions:
        probabilities = logits.double().softmax(dim=1).numpy()
        return {f"{self.name}_predicted": np.array(self.classes)[probabilities.argmax(axis=1)]} | {
            f"{self.name}_probability_{label}": column
            for label, column in zip(self.classes, probabilities.T, strict=True)
        }


@dataclass(frozen=True)
class MultiLabel(_Task):
    """Targets are [examples, names]: 0, 1, or NaN where the label is missing."""

    names: tuple[str, ...]
    classes: tuple[tuple[str, str], ...]  # for each name: what 0 and 1 are called
    metric: str = "roc_auc"
    kind: Literal["multilabel"] = "multilabel"
    is_cost: bool = False

    @property
    def outputs(self) -> int:
        return len(self.names)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return _known_mean(functional.binary_cross_entropy_with_logits, logits, targets)

    def constant_logits(self, targets: np.ndarray) -> Tensor:
        yes, no = ((targets == label).sum(axis=0) + _PSEUDO_COUNT for label in (1, 0))
        return torch.from_numpy(np.log(yes / no))

    def expected(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def decode(self, logits: Tensor) -> Predictions:
        predictions, probabilities = {}, logits.double().sigmoid().numpy()
        for name, pair, column in zip(self.names, self.classes, probabilities.T, strict=True):
            predictions[f"{name}_predicted"] = np.where(column > 0.5, pair[1], pair[0])
            predictions[f"{name}_probability_{pair[1]}"] = column
        return predictions


@dataclass(frozen=True)
class Regression(_Task):
    """Targets are [examples, names], NaN where missing. Networks give them standardised."""

    names: tuple[str, ...]
    metric: str = "rmse"
    means: tuple[float, ...] = (0.0,)
    scales: tuple[float, ...] = (1.0,)
    kind: Literal["regression"] = "regression"
    is_cost: bool = False

    @property
    def outputs(self) -> int:
        return len(self.names)

    def fitted_on(self, targets: np.ndarray) -> Self:
        known = np.ma.masked_invalid(targets)
        means, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scales = np.where(spreads > 0, spreads, 1)
        return replace(self, means=tuple(means.tolist()), scales=tuple(scales.tolist()))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        loss = functional.l1_loss if self.metric == "mae" else functional.mse_loss
        return _known_mean(loss, logits, self.encoded(targets))

    def constant_logits(self, targets: np.ndarray) -> Tensor:
        known = np.ma.masked_invalid(targets)
        middle = np.ma.median(known, axis=0) if self.metric == "mae" else known.mean(axis=0)
        return torch.from_numpy(((middle - self.means) / self.scales).filled(0))

    def encoded(self, targets: Tensor) -> Tensor:
        moments = torch.tensor([self.means, self.scales], dtype=targets.dtype)
        means, scales = to_device(moments, targets.device)
        return (targets - means) / scales

    def answers(self, logits: Tensor, targets: Tensor) -> Answers:
        return super().answers(self.in_units(logits), targets)

    def decode(self, logits: Tensor) -> Predictions:
        columns = zip(self.names, self.in_units(logits).numpy().T, strict=True)
        return {f"{name}_predicted": column for name, column in columns}

    def in_units(self, logits: Tensor) -> Tensor:
        logits = logits.double()
        return logits * logits.new_tensor(self.scales) + logits.new_tensor(self.means)


Task = Annotated[Classification | MultiLabel | Regression, Field(discriminator="kind")]


def squared_error(expected: Tensor, encoded: Tensor) -> Tensor:
    """Of classes it is Brier's score, which a few overconfident predictions cannot dominate."""
    return _known_mean(functional.mse_loss, expected.expand_as(encoded), encoded)


def _known_mean(loss: Callable[..., Tensor], logits: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    losses = loss(logits, targets.nan_to_num().to(logits.dtype), reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)
