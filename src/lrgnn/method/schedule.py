"""When a supernet waits, starts again and cools, and the check that decides it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from lrgnn.config.settings import SearchConfig
from lrgnn.core.task import Regression, Task
from lrgnn.train.learner import Row

# The log-likelihood ratios over a constant guess at which a supernet begins to cool, and at which
# it has learned. The first is tried after every epoch, so it must be harder to reach by luck.
CLEAR_LEAD, LEAD = 4.0, 1.5
_SHRINKING = torch.linspace(0, 1, 11).tolist()
_SETTLING = 1.5  # It waits so many times the epochs that it took to learn, or it soon forgets.
_COOLING_RATIO = 3  # It then cools for so many times those epochs.
_KEPT_LEAD, _LOST_LEAD = 0.3, 0.15  # of its best. It cools above the first, and warms under both.


class Check(NamedTuple):
    """A supernet against a constant guess, on the same validation examples."""

    supernet_loss: float
    constant_loss: float
    lead: float  # the log-likelihood ratio


def check(task: Task, logits: Tensor, guess: Tensor, targets: Tensor) -> Check:
    """The logits move towards `guess` as far as that helps: overconfidence is not ignorance.

    They may be those of several passes over the examples, one after another.
    """
    truth = torch.cat([targets] * (len(logits) // len(targets)))
    losses = [float(task.loss(guess + share * (logits - guess), truth)) for share in _SHRINKING]
    loss, constant = min(losses), losses[0]
    gain = constant - loss
    if isinstance(task, Regression):  # The noise's scale is unknown, so only the ratio counts.
        gain = math.log((constant + 1e-12) / (loss + 1e-12)) / 2
    return Check(loss, constant, len(targets) * gain)


@dataclass
class Schedule:
    """The phases of one search seed. Its state follows from the rows of its past epochs.

    With `search.patience`, W first trains alone at the first temperature, until the supernet
    clearly beats a constant guess. One that runs out of patience starts again from new weights.
    Then alpha learns too, for `search.epochs`. The temperature falls only as fast as the supernet
    can follow, since alpha learns nothing from a supernet that the noise has overwhelmed.
    """

    settings: SearchConfig
    steps: int  # of W in an epoch
    waited: int = 0  # epochs since the weights were last drawn
    learned_after: int = 0  # so many of them, or 0 if it has not yet
    restarts: int = 0
    searched: int = 0  # epochs since the wait
    cooled: int = 1  # how many times the temperature has been lowered
    best_lead: float = 0.0

    @property
    def is_waiting(self) -> bool:
        has_settled = self.learned_after and self.waited >= _SETTLING * self.learned_after
        return self.settings.patience > 0 and not has_settled

    @property
    def needs_new_weights(self) -> bool:
        return self.restarts > 0 and self.waited == 0

    @property
    def is_over(self) -> bool:
        return self.searched >= self.settings.epochs or self.restarts > self.settings.restarts

    @property
    def most_epochs(self) -> int:
        return (1 + self.settings.restarts) * 3 * self._patience + self.settings.epochs

    @property
    def progress(self) -> float:
        """From 0 towards 1 over `search.epochs`, for the learning rates."""
        return self.searched / self.settings.epochs

    @property
    def moves_alpha(self) -> bool:
        first = int(self.settings.warm_up * self.settings.epochs)
        return not self.is_waiting and self.searched >= first

    @property
    def temperature(self) -> float:
        """lambda in Equation 1."""
        (first, last), epochs = self.settings.temperature, self.settings.epochs
        if not self.settings.patience:  # as published
            return first + (last - first) * self.searched / max(1, epochs - 1)
        if self.is_waiting:
            return first
        return first * (last / first) ** (self.cooled / self._coolings)

    def advance(self, row: Row) -> None:
        """Past an epoch that logged this row."""
        lead = row.get("lead", 0)
        self.best_lead = max(self.best_lead, lead)
        if self.is_waiting:
            self._wait(lead)
            return
        self.searched += 1
        if lead >= _KEPT_LEAD * self.best_lead:
            self.cooled = min(self.cooled + 1, self._coolings)
        elif lead < _LOST_LEAD * self.best_lead:
            self.cooled = max(self.cooled - 1, 1)

    def _wait(self, lead: float) -> None:
        self.waited += 1
        if lead >= CLEAR_LEAD and not self.learned_after:
            self.learned_after = self.waited
        # A supernet that is on its way is not cut off.
        patience = self._patience if lead < LEAD else 2 * self._patience
        if not self.learned_after and self.waited >= patience:
            self.waited, self.best_lead, self.restarts = 0, 0.0, self.restarts + 1

    @property
    def _coolings(self) -> int:
        """A hot step computes every option, so a supernet that learned at once cools quickly."""
        third = math.ceil(self.settings.epochs / 3)
        return min(2 * third, max(third, _COOLING_RATIO * self.learned_after))

    @property
    def _patience(self) -> int:
        return math.ceil(self.settings.patience / self.steps)


@dataclass(frozen=True)
class Outcome:
    """An entry of `supernets` in result.json."""

    loss: float
    constant_loss: float
    restarts: int
    learned: bool


def judge(rows: Sequence[Row], schedule: Schedule) -> Outcome | None:
    """Over the epochs in which alpha learned, or else by the last. None if none was checked."""
    if not (checked := [row for row in rows[-max(1, schedule.searched) :] if "lead" in row]):
        return None
    loss, constant, lead = (fmean(row[name] for row in checked) for name in Check._fields)
    learned = not schedule.is_waiting and lead >= LEAD
    return Outcome(loss, constant, int(checked[-1]["restarts"]), learned)
