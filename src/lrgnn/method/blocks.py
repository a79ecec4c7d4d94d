"""The nodes of a cell: a merge of the inputs, and what surrounds the aggregation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from lrgnn.data.batching import Batch
from lrgnn.method.merges import MergeInputs
from lrgnn.method.mixed_op import MixedOp, Mixture
from lrgnn.method.readouts import pool_mean
from lrgnn.nn.functional import dropout, weighted_sum
from lrgnn.nn.norm import BatchNorm


@dataclass(frozen=True)
class BlockParts:
    """What a block is built from. `ops` has a mixed op for each kind of decision of its node."""

    ops: Mapping[str, MixedOp]
    hidden: int
    dropout: float
    is_modern: bool = False
    feed_forward: bool = False
    virtual_node: bool = False


class Block(nn.Module):
    """One aggregating node of a cell (Wei et al., 2023, Figure 3c).

    The paper's block is merge, aggregation, activation, norm and dropout. The modern block puts
    the norm before the activation, and adds the result to its nearest input.

    A subclass can list further `decisions`, which every node then makes for itself, and apply them
    in `update` with `choose`. Name it with `block._target_=`.

    Args:
        parts: The node's mixed ops and sizes. Pass it on; `self.hidden` is the hidden size.
    """

    # kind of decision -> option -> a function from the hidden size to that option's module
    decisions: ClassVar[Mapping[str, Mapping[str, Callable[[int], nn.Module]]]] = {}

    def __init__(self, parts: BlockParts) -> None:
        super().__init__()
        ops, hidden = dict(parts.ops), parts.hidden
        self.hidden, self.dropout, self.is_modern = hidden, parts.dropout, parts.is_modern
        self.merge, self.aggregator = ops.pop("merge"), ops.pop("aggregator")
        self.norm = None if "norm" in ops else BatchNorm(hidden)
        self.ops = nn.ModuleDict(ops)
        self.virtual_node = self.feed_forward = None
        if parts.virtual_node:
            last = nn.Sequential(*normed_layer(hidden), nn.Linear(hidden, hidden))
            for weight in last[-1].parameters():  # or at first it would drown the nodes' states
                nn.init.zeros_(weight)
            self.virtual_node = last
        if parts.feed_forward:
            self.feed_forward = nn.Sequential(
                *normed_layer(hidden, 2 * hidden), nn.Linear(2 * hidden, hidden)
            )

    def forward(self, inputs: MergeInputs, batch: Batch, mixture: Mixture) -> Tensor:
        """Equations 3 and 4: merge the inputs, then aggregate. Returns [nodes, hidden]."""
        x, residual = self.merge(mixture, inputs, len(batch.x)), None
        if self.is_modern:
            residual = nearest(inputs) if inputs else torch.zeros_like(x)
        return self.update(x, residual, batch, mixture)

    def update(self, x: Tensor, residual: Tensor | None, batch: Batch, mixture: Mixture) -> Tensor:
        """Equation 4, with the norm and the activation: from [nodes, hidden] to the same shape.

        The paper's block has no `residual`.
        """
        if residual is None:
            x = self._normalise(
                self._activate(self.aggregator(mixture, x, batch), mixture), batch, mixture
            )
            return dropout(x, self.dropout, self.training)
        if self.virtual_node:
            x = x + self.virtual_node(pool_mean(x, batch)).index_select(0, batch.graph_of_node)
        ops: Any = self.aggregator.candidates
        weights = mixture[self.aggregator.decision]
        pairs = [ops[name].with_identity(x, residual, batch) for name in weights]
        x, kept = (weighted_sum(each, list(weights.values())) for each in zip(*pairs, strict=True))
        x = self._activate(self._normalise(x, batch, mixture), mixture)
        x = kept + dropout(x, self.dropout, self.training)
        if self.feed_forward:
            x = x + dropout(self.feed_forward(x), self.dropout, self.training)
        return x

    def choose(self, kind: str, mixture: Mixture, *inputs: Any) -> Tensor:
        """Call this node's candidates of that kind on `inputs`, and mix their outputs."""
        return self.ops[kind](mixture, *inputs)

    def _normalise(self, x: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        return self.norm(x) if self.norm else self.choose("norm", mixture, x, batch)

    def _activate(self, x: Tensor, mixture: Mixture) -> Tensor:
        if "activation" in self.ops:
            return self.choose("activation", mixture, x)
        return x.relu_() if self.norm else x.relu()


def nearest(inputs: MergeInputs) -> Tensor:
    """The last input that is ON. Under gates, each passes on the share that it does not take."""
    states, shares, left = [], [], None
    for state, gate in reversed(list(inputs.values())):
        states.append(state)
        shares.append(gate if left is None else left if gate is None else left * gate)
        if gate is None:
            break
        left = 1 - gate if left is None else left * (1 - gate)
    return weighted_sum(states, shares)


class PostprocessingBlock(nn.Module):
    """The last node of a cell (Algorithm 1, line 5): a merge, then an MLP."""

    def __init__(self, merge: MixedOp, layers: nn.Module) -> None:
        super().__init__()
        self.merge, self.postprocess = merge, layers

    def forward(self, inputs: MergeInputs, batch: Batch, mixture: Mixture) -> Tensor:
        return self.postprocess(self.merge(mixture, inputs, len(batch.x)))


def normed_layer(hidden: int, width: int | None = None) -> nn.Sequential:
    linear = nn.Linear(hidden, width or hidden)
    return nn.Sequential(BatchNorm(hidden), linear, nn.ReLU(inplace=True))


def two_layers(features: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(features, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
    )
