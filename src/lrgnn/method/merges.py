"""The six ways to merge a node's inputs.

An OFF connection is a zero input that still counts: MEAN divides by it, and ATT and LSTM give it
a share of the attention. No merge builds the zeros, and only MAX builds `gate * state`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.method.lstm import BidirectionalScorer
from lrgnn.nn.functional import Weight, maximum, weighted_sum


class Input(NamedTuple):
    """Equation 2: the state of an earlier node and the weight of ON, not yet multiplied."""

    state: Tensor  # [nodes, hidden]
    gate: Weight


# position among the node's possible inputs -> input; OFF ones are absent
MergeInputs = Mapping[int, Input]


class Merge(nn.Module):
    """A merge operation of Equation 3 (Wei et al., 2023): combine the inputs, ReLU, linear, ReLU.

    It maps up to `slots` inputs [nodes, hidden] to [nodes, hidden].

    Args:
        slots: The number of earlier nodes that it can take, whether ON or OFF.
        hidden: The width of the node states.
        combined_width: The width that `combine` gives, if that is not `hidden`.
    """

    is_bare = False

    def __init__(self, slots: int, hidden: int, combined_width: int | None = None) -> None:
        super().__init__()
        self.slots = slots
        self.linear = nn.Linear(combined_width or hidden, hidden)

    def bare(self) -> "Merge":
        """Drop the ReLUs and the linear map, unless the map is needed to keep the width."""
        self.is_bare = True
        self.register_buffer("nothing", torch.zeros_like(self.linear.bias), persistent=False)
        del self.linear
        return self

    def forward(self, inputs: MergeInputs, nodes: int) -> Tensor:
        if self.is_bare:
            return self.combine(inputs) if inputs else self.get_buffer("nothing").expand(nodes, -1)
        if not inputs:
            return self.linear.bias.expand(nodes, -1).relu()
        return self.project(inputs).relu_()

    def project(self, inputs: MergeInputs) -> Tensor:
        return self.linear(self.combine(inputs).relu())

    def combine(self, inputs: MergeInputs) -> Tensor:
        raise NotImplementedError


class Sum(Merge):
    """SUM: the sum of the inputs."""

    def combine(self, inputs: MergeInputs) -> Tensor:
        return weighted_sum(*zip(*inputs.values(), strict=True))


class Mean(Sum):
    """MEAN: the sum of the inputs, divided by `slots`."""

    def forward(self, inputs: MergeInputs, nodes: int) -> Tensor:
        merged = super().forward(inputs, nodes)
        return merged / self.slots if self.is_bare else merged

    def project(self, inputs: MergeInputs) -> Tensor:
        # The division passes through ReLU, so the small matrix can take it.
        weight = self.linear.weight / self.slots
        return functional.linear(self.combine(inputs).relu(), weight, self.linear.bias)


class Max(Merge):
    """MAX: the element-wise maximum of the inputs."""

    def combine(self, inputs: MergeInputs) -> Tensor:
        # A ReLU does what the zeros of OFF inputs would.
        largest = maximum([weighted_sum([state], [gate]) for state, gate in inputs.values()])
        return largest.relu() if self.is_bare and len(inputs) < self.slots else largest


class Concat(Merge):
    """CONCAT: the inputs side by side, [nodes, slots * hidden], before the linear map."""

    def __init__(self, slots: int, hidden: int) -> None:
        super().__init__(slots, hidden, combined_width=slots * hidden)

    def bare(self) -> Merge:
        return self

    def project(self, inputs: MergeInputs) -> Tensor:
        blocks = self.linear.weight.chunk(self.slots, dim=1)
        total: Tensor = self.linear.bias
        for slot, (state, gate) in inputs.items():
            factors = state.relu(), _gated(blocks[slot], gate).t()
            if total is self.linear.bias:
                total = total.addmm(*factors)
            else:  # Autocast leaves operations in place alone.
                total.addmm_(*(factor.to(total.dtype) for factor in factors))
        return total


class Attention(Merge):
    """ATT: a weighted sum, by the softmax over the inputs of a linear score for each node."""

    def __init__(self, slots: int, hidden: int) -> None:
        super().__init__(slots, hidden)
        # A bias would cancel in the softmax.
        self.scorer = nn.Parameter(torch.empty(hidden).uniform_(-1, 1) / math.sqrt(hidden))

    def combine(self, inputs: MergeInputs) -> Tensor:
        scores = [state @ _gated(self.scorer, gate) for state, gate in inputs.values()]
        if off := self.slots - len(inputs):
            scores.append(torch.full_like(scores[0], math.log(off)))  # all zero scores at once
        return _attend(inputs, torch.stack(scores).softmax(0).unbind()[: len(inputs)])


class Lstm(Merge):
    """LSTM: as ATT, with scores from a bidirectional LSTM (Jumping Knowledge; Xu et al., 2018)."""

    def __init__(self, slots: int, hidden: int, lstm_width: int | Literal["wide"]) -> None:
        """A wide LSTM has the authors' width, which grows with the number of inputs."""
        super().__init__(slots, hidden)
        width = slots * hidden // 2 if lstm_width == "wide" else lstm_width
        self.scorer = BidirectionalScorer(hidden, width) if slots > 1 else None

    def combine(self, inputs: MergeInputs) -> Tensor:
        if self.scorer is None:  # The softmax of one score is 1.
            return weighted_sum([inputs[0].state], [inputs[0].gate])
        attention = self.scorer([inputs.get(slot) for slot in range(self.slots)]).softmax(0)
        shares = attention.unbind()
        return _attend(inputs, [shares[slot] for slot in inputs])


def _attend(inputs: MergeInputs, shares: Sequence[Tensor]) -> Tensor:
    states, gates = zip(*inputs.values(), strict=True)
    columns = [_gated(share, gate).unsqueeze(1) for share, gate in zip(shares, gates, strict=True)]
    return weighted_sum(states, columns)


def _gated(small: Tensor, gate: Weight) -> Tensor:
    return small if gate is None else small * gate
