"""From out-of-fold logits to an ensemble's weights, its calibration and its intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lrgnn.core.task import Regression, Task

_PICKS = 30
_MAX_RESIDUALS = 2_000


class Blended(NamedTuple):
    """Its logits are `factors` times the learners', plus `bias`."""

    weights: Tensor  # [learners], summing to 1
    factors: Tensor
    bias: Tensor  # [outputs]

    def of(self, logits: Sequence[Tensor]) -> Tensor:
        return (self.factors.view(-1, 1, 1) * torch.stack(list(logits))).sum(dim=0) + self.bias


def blend(task: Task, logits: Sequence[Tensor], targets: Tensor) -> Blended:
    """Caruana et al. (2004): add whichever learner lowers the loss most, again and again."""
    fitted = [calibration(task, each, targets) for each in logits]
    slopes, biases = map(torch.stack, zip(*fitted, strict=True))
    members = slopes.view(-1, 1, 1) * torch.stack(list(logits)) + biases.unsqueeze(1)
    picks, total, best = torch.zeros(len(logits)), torch.zeros_like(members[0]), (math.inf, slopes)
    for count in range(1, _PICKS + 1):
        losses = [float(task.loss((total + each) / count, targets)) for each in members]
        picks[chosen := losses.index(min(losses))] += 1
        total += members[chosen]
        if losses[chosen] < best[0]:
            best = losses[chosen], picks / count
    return calibrated(task, Blended(best[1], best[1] * slopes, best[1] @ biases), logits, targets)


def calibrated(task: Task, blended: Blended, logits: Sequence[Tensor], targets: Tensor) -> Blended:
    slope, bias = calibration(task, blended.of(logits), targets)
    return Blended(blended.weights, slope * blended.factors, slope * blended.bias + bias)


@torch.enable_grad()
def calibration(task: Task, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Platt's scaling: one slope, and a bias for each output. Measurements stay as they are."""
    log_slope, bias = torch.zeros(()), torch.zeros(logits.shape[1])
    if isinstance(task, Regression):
        return log_slope.exp(), bias
    learned = [log_slope.requires_grad_(), bias.requires_grad_()]
    optimizer = torch.optim.LBFGS(learned, max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        prior = (log_slope.square() + bias.square().mean() / 10) / len(logits)  # for separable data
        (total := task.loss(log_slope.exp() * logits + bias, targets) + prior).backward()
        return total

    optimizer.step(loss)
    return log_slope.detach().exp(), bias.detach()


def kept_residuals(task: Task, logits: Tensor, targets: Tensor) -> Tensor:
    """[rows, targets] absolute errors, ascending and then NaN; of many, evenly spaced ones."""
    if not isinstance(task, Regression):
        return torch.empty(0)
    errors = (task.in_units(logits) - targets).abs().sort(dim=0).values
    kept = errors.new_full((min(len(errors), _MAX_RESIDUALS), errors.shape[1]), math.nan)
    for column, known in enumerate(errors.isfinite().sum(dim=0).tolist()):
        places = torch.linspace(0, known - 1, min(known, len(kept))).round().long()
        kept[: len(places), column] = errors[places, column]
    return kept


def conformal_reach(residuals: Tensor, coverage: float) -> Tensor:
    """Half an interval's width, for each target. It is infinite if there are too few residuals."""
    if not len(residuals):  # The targets are no measurements.
        return residuals
    known = residuals.isfinite().sum(dim=0)
    ranks = ((known + 1).double() * coverage - 1e-9).ceil().long()
    reach = residuals.gather(0, (ranks - 1).clamp(0, len(residuals) - 1).unsqueeze(0))[0]
    return reach.where(ranks <= known, math.inf)
