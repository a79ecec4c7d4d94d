"""A bidirectional LSTM for a few steps over many nodes, most of them zero."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lrgnn.nn.functional import Weight, in_full_precision


class BidirectionalScorer(nn.Module):
    """`torch.nn.LSTM` followed by a linear score for each step, without their waste.

    Nodes run along the last axis, so each gate is one contiguous block however narrow it is. A
    zero input costs no product, and until the first real one all nodes share one column of state.
    The four gates are in the order input, forget, output, candidate.
    """

    def __init__(self, features: int, width: int) -> None:
        super().__init__()

        def uniform(fan_in: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-1, 1) / math.sqrt(fan_in))

        self.width = width
        self.input_weight = uniform(width, 2 * 4 * width, features)
        self.state_weight = uniform(width, 2, 4 * width, width)
        self.bias = uniform(width, 2, 4 * width, 1)
        self.score_weight = uniform(2 * width, 2, width)

    def forward(self, steps: Sequence[tuple[Tensor, Weight] | None]) -> Tensor:
        """Each step is ([nodes, features], a factor), or None for zeros. Returns [steps, nodes]."""
        ahead, back = zip(*(self._project(step) for step in steps), strict=True)
        scores = zip(self._scan(0, ahead), reversed(self._scan(1, back[::-1])), strict=True)
        return torch.stack([first + second for first, second in scores])

    def _project(self, step: tuple[Tensor, Weight] | None) -> Sequence[Tensor | None]:
        if step is None:
            return None, None
        x, factor = step
        weight = self.input_weight if factor is None else self.input_weight * factor
        return torch.addmm(self.bias.flatten(0, 1), weight, x.t()).chunk(2)

    def _scan(self, direction: int, projections: Sequence[Tensor | None]) -> list[Tensor]:
        """The steps are too narrow to gain from half precision, so they keep the weights' type."""
        bias, state_weight = self.bias[direction], self.state_weight[direction]
        score_weight = self.score_weight[direction]
        state = cell = None
        scores = []
        with in_full_precision(bias):
            for projection in projections:
                gates = bias if projection is None else projection.to(bias.dtype)
                if state is not None and state.shape[1] < gates.shape[1]:
                    gates = gates + state_weight @ state
                elif state is not None:
                    gates = gates.addmm(state_weight, state)
                squashed, candidate = gates.split(3 * self.width)
                enter, forget, leave = squashed.sigmoid().chunk(3)
                entering = enter * candidate.tanh()
                cell = entering if cell is None else entering.addcmul(forget, cell)
                state = leave * cell.tanh()
                scores.append(score_weight @ state)
        return scores
