"""Alpha as a distribution over the networks of LRGNN's space."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.core.space import Architecture, Weights
from lrgnn.models.lrgnn.space import OFF, ON, Cell, LrgnnSpace, used_nodes

_CHAIN = 0.98  # the prior probability that a node takes the one before it
_TO_OUTPUT = 0.4  # and that the output takes an op before the last
_SUM = 4.0  # how many times as likely as another merge SUM starts out
_LEAD = 5.0  # what the preferred aggregator adds to its logit in every node
_HASTE = 2.0  # The last op and the preferred aggregator shape every sample, so learn faster.
_SAFE_DEPTH = 0.7  # The derived depth is this quantile: too shallow costs more than too deep.


class Draw(NamedTuple):
    architecture: Architecture
    gradient: (
        np.ndarray
    )  # of its log-probability by the logits; 0 for decisions that play no part in it


class Policy(nn.Module):
    """A distribution over architectures, as rows of logits that are added to a fixed prior.

    There is a row for each decision, and two more kinds. One row for each cell chooses its last
    op, or nearly every sample would be as deep as the cell. One row chooses an aggregator that all
    nodes then prefer, or no sample would use the same one throughout.

    Samples come from the copy that `snapshot` took, so that no step waits for the device.
    """

    logits: Tensor

    def __init__(self, space: LrgnnSpace, skips: float) -> None:
        """`skips` is the prior probability that a node takes the one before the last."""
        super().__init__()
        self.space, self._rows = space, {d.name: row for row, d in enumerate(space.decisions)}
        self._exits = {cell: len(self._rows) + n for n, cell in enumerate(space.distinct_cells)}
        self._led = [row for row, d in enumerate(space.decisions) if d.kind == "aggregator"]
        odds = {d.name: [_SUM if o == "sum" else 1.0 for o in d.options] for d in space.decisions}
        for node in (node for cell in space.distinct_cells for node in cell):
            for source, name in enumerate(node.connections):
                gap = node.index - source - 1
                on = _TO_OUTPUT if node.aggregator is None else skips / gap if gap else _CHAIN
                odds[name] = [on, 1 - on]
        rows = list(odds.values())
        rows += [[float(k * k) for k in range(1, len(cell))] for cell in self._exits]
        rows.append(rows[self._led[0]])  # the leader's
        self._prior = np.full((len(rows), max(map(len, rows))), -np.inf)
        for row, each in zip(self._prior, rows, strict=True):
            row[: len(each)] = np.log(each)
        self.register_buffer("logits", torch.zeros(self._prior.shape))  # added to the prior's
        self.snapshot()

    def snapshot(self) -> None:
        self.learned = self.logits.cpu().double().numpy()

    def draw(self, random: np.random.Generator, learned: bool = True) -> Draw:
        logits, noise = self._prior + self.learned * learned, random.gumbel(size=self._prior.shape)
        logits = self._led_by(int((logits + noise)[-1].argmax()), logits)
        return self._made((logits + noise).argmax(axis=1), softmax(logits, axis=1))

    def derive(self) -> Architecture:
        logits = self._prior + self.learned
        probabilities = softmax(self._led_by(int(logits[-1].argmax()), logits), axis=1)
        picks = probabilities.argmax(axis=1)
        for row in self._exits.values():
            picks[row] = np.searchsorted(probabilities[row].cumsum(), _SAFE_DEPTH)
        return self._made(picks, probabilities).architecture

    def weights(self) -> Weights:
        """Each option's probability in a sample."""
        rows = self.probabilities(torch.from_numpy(self.learned))
        return {
            d.name: dict(zip(d.options, rows[d.name].tolist(), strict=True))
            for d in self.space.decisions
        }

    def probabilities(self, learned: Tensor) -> dict[str, Tensor]:
        """The same as a differentiable function of `learned`, which has the shape of `logits`."""
        logits, columns = learned + torch.from_numpy(self._prior), range(learned.shape[1])
        leads = torch.from_numpy(
            np.stack([self._led_by(n, np.zeros(logits.shape)) for n in columns])
        )
        rows = (logits[-1].softmax(0).view(-1, 1, 1) * (logits + leads).softmax(2)).sum(0)
        found = {
            d.name: row[: len(d.options)]
            for d, row in zip(self.space.decisions, rows, strict=False)
        }
        for cell, row in self._exits.items():
            last_ops = functional.pad(rows[row], (1, 0))
            for source, name in enumerate(cell[-1].connections):
                on = (last_ops[source] + last_ops[source + 1 :].sum() * found[name][0]).clamp(max=1)
                found[name] = torch.stack([on, 1 - on])
        return found

    def _led_by(self, leader: int, logits: np.ndarray) -> np.ndarray:
        logits = logits.copy()
        logits[self._led, leader] += _LEAD
        return logits

    def _made(self, picks: np.ndarray, probabilities: np.ndarray) -> Draw:
        gradient = np.eye(probabilities.shape[1])[picks] - probabilities
        choices = {d.name: d.options[p] for d, p in zip(self.space.decisions, picks, strict=False)}
        for cell, row in self._exits.items():
            idle = _finish_cell(cell, choices, int(picks[row]) + 1)
            gradient[[self._rows[name] for name in idle]] = 0
            # Depths have an order, so a draw also speaks for all that are deeper, or shallower.
            slope = np.linspace(-1, 1, ops := len(cell) - 1)
            gradient[row, :ops] += 2 * slope * (slope @ gradient[row, :ops])
        gradient[len(self._rows) :] *= _HASTE
        return Draw(Architecture(choices), gradient)


def _finish_cell(cell: Cell, choices: dict[str, str], last: int) -> list[str]:
    """End it at that op, and give each op an input. Returns the decisions that then do nothing."""
    idle = list(cell[-1].connections[last:])
    choices |= dict.fromkeys(idle, OFF) | {idle[0]: ON}
    for node in cell:
        if not node.sources(choices):
            choices[node.connections[-1]] = ON
    used = used_nodes(cell, choices)
    for node in cell:
        if node.index not in used and node.aggregator:
            idle += [*node.connections, *node.ops.values()]
    return idle
