"""Probabilities that mean what they say: Platt's scaling of the logits, on validation data."""

import math
from dataclasses import dataclass

from torch import Tensor

from lrgnn.core.metrics import RANKINGS
from lrgnn.core.task import MultiLabel, Regression, Task

_SLOPES = math.log(0.01), math.log(50)
_DOUBT = 1.0  # of the log-likelihood, which is about 1.4 standard errors of the slope
_BIAS_STEPS = 15


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    bias: tuple[float, ...] = (0.0,)  # for each output

    def __call__(self, logits: Tensor) -> Tensor:
        return logits * self.slope + logits.new_tensor(self.bias)


def fit_calibration(task: Task, logits: Tensor, targets: Tensor, groups: int) -> Calibration:
    """The least confident scaling that the validation set does not contradict.

    That set is small and has chosen the epoch, so the likeliest slope would claim too much. A bias
    is fitted only under a ranking metric, since it would change the decisions that were scored.
    """
    from scipy import optimize  # not at the top: predicting has no need of it

    if isinstance(task, Regression) or not logits.isfinite().all():
        return Calibration()
    logits, truth = logits.double(), task.encoded(targets).double()
    known = ~truth.isnan()

    def at(log_slope: float) -> Calibration:
        scaled, bias = math.exp(log_slope) * logits, logits.new_zeros(task.outputs)
        for _ in range(_BIAS_STEPS * (task.metric in RANKINGS)):  # until the totals are right
            expected = task.expected(scaled + bias)
            bias += ((truth.nansum(0) + 0.5) / ((expected * known).sum(0) + 0.5)).log()
        return Calibration(math.exp(log_slope), tuple(bias.tolist()))

    def loss(log_slope: float) -> float:
        return groups * float(task.loss(at(log_slope)(logits), targets))

    best = optimize.minimize_scalar(loss, bounds=_SLOPES, options={"xatol": 0.01})
    labels = float(known.sum(1).double().mean()) if isinstance(task, MultiLabel) else 1
    bar = best.fun + _DOUBT / labels  # That loss is a mean over an example's labels.
    if loss(_SLOPES[0]) <= bar:
        return at(_SLOPES[0])
    return at(optimize.brentq(lambda each: loss(each) - bar, _SLOPES[0], best.x, xtol=0.01))
