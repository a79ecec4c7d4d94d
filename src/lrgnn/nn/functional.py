"""The few operations that dominate a step, written to pass over memory as seldom as possible.

Each is tested against its plain equivalent in values and gradients.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lrgnn.data.batching import Batch

# None stands for exactly 1, which costs no multiplication.
Weight = Tensor | None


def in_full_precision(x: Tensor) -> AbstractContextManager[Any]:
    return nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False)


def weighted_sum(terms: Sequence[Tensor], weights: Sequence[Weight]) -> Tensor:
    """Sum `terms` [rows, width], each times a scalar or a column [rows, 1]."""
    if len(terms) == 1 and weights[0] is None:
        return terms[0]
    narrowest = min((term.dtype for term in terms), key=lambda dtype: dtype.itemsize)
    terms = [term.to(narrowest) for term in terms]  # Under autocast they may differ.
    weights = [w if w is None or not w.dim() else w.to(narrowest) for w in weights]
    return _WeightedSum.apply(*terms, *weights)


def maximum(terms: Sequence[Tensor]) -> Tensor:
    """The element-wise maximum. Each of two tied terms gets the whole gradient."""
    return terms[0] if len(terms) == 1 else _Maximum.apply(*(t.type_as(terms[0]) for t in terms))


def propagate(x: Tensor, batch: Batch, entry_weights: Tensor | None = None) -> Tensor:
    """(A + I) x, with symmetric weights on the entries if given."""
    weights = None if entry_weights is None else entry_weights.to(x.dtype)
    if weights is not None and weights.requires_grad:  # The quick backward pass skips them.
        bag = batch.columns, x.contiguous(), batch.row_starts
        return functional.embedding_bag(*bag, mode="sum", per_sample_weights=weights)
    return _Propagate.apply(x, batch.columns, batch.row_starts, weights)


def propagate_along(x: Tensor, edges: Tensor, batch: Batch, entry_weights: Weight = None) -> Tensor:
    """As `propagate`, but a neighbour sends ReLU(x + e)."""
    weights = None if entry_weights is None else entry_weights.to(x.dtype)
    return _PropagateAlong.apply(x, edges.to(x.dtype), weights, batch)


def propagate_max(x: Tensor, batch: Batch, edges: Tensor | None = None) -> Tensor:
    """Each channel's maximum of x + edges over a node and its neighbours.

    Ties share the gradient.
    """
    return _PropagateMax.apply(x, batch, edges)


def encoded_linear(linear: Any, x: Tensor, codes: Tensor | None) -> Tensor:
    """`linear` on the one-hot `codes` and then `x`, if `x` does not begin with them already."""
    if not (width := linear.in_features - x.shape[1]) or codes is None:
        return linear(x)
    table = functional.pad(linear.weight[:, :width].t(), (0, 0, 0, 1))  # zeros for an unseen label
    return functional.embedding_bag(codes, table, mode="sum") + functional.linear(
        x, linear.weight[:, width:], linear.bias
    )


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout that takes four elements' fate from one random number: torch draws one each."""
    if not training or rate == 0 or not x.is_cpu:
        return functional.dropout(x, rate, training)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
    kept = draws.ge_(math.ceil(rate * 2**16) - 2**15).to(x.dtype)
    return x * kept.div_(1 - rate)


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: Any) -> Tensor:
        ctx.save_for_backward(*tensors)
        count = len(tensors) // 2
        total = tensors[0] if tensors[count] is None else tensors[0] * tensors[count]
        for term, weight in zip(tensors[1:count], tensors[count + 1 :], strict=True):
            out = None if total is tensors[0] else total  # never write into an input
            if weight is None:
                total = torch.add(total, term, out=out)
            else:
                total = torch.addcmul(total, term, weight, out=out)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        tensors = ctx.saved_tensors
        count = len(tensors) // 2
        grads: list[Tensor | None] = [None] * len(tensors)
        for index, (term, weight) in enumerate(zip(tensors[:count], tensors[count:], strict=True)):
            if ctx.needs_input_grad[index]:
                grads[index] = grad if weight is None else grad * weight
            if weight is not None and weight.requires_grad:
                grads[count + index] = (
                    (grad * term).sum(1, keepdim=True)
                    if weight.dim()
                    else grad.flatten().dot(term.flatten())
                )
        return tuple(grads)


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *terms: Tensor) -> Tensor:
        largest = torch.maximum(terms[0], terms[1])
        for term in terms[2:]:
            torch.maximum(largest, term, out=largest)
        ctx.save_for_backward(largest, *terms)
        return largest

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        largest, *terms = ctx.saved_tensors
        # A comparison into floats is vectorised; one into booleans, and `where`, are not.
        return tuple(
            torch.eq(term, largest, out=torch.empty_like(term)).mul_(grad) if needed else None
            for term, needed in zip(terms, ctx.needs_input_grad, strict=True)
        )


class _Propagate(torch.autograd.Function):
    """An embedding bag is a CSR product, and twice as fast as torch's sparse one."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, columns: Tensor, starts: Tensor, weights: Weight) -> Tensor:
        ctx.matrix = columns, starts, weights
        # A detached input spares the bookkeeping for the bag's own backward pass.
        return functional.embedding_bag(
            columns, x.detach().contiguous(), starts, mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # The matrix is symmetric, so it is its own transpose.
        return _Propagate.apply(grad, *ctx.matrix), None, None, None


class _PropagateAlong(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, edges: Tensor, weights: Weight, batch: Batch) -> Tensor:
        messages = x.index_select(0, batch.columns).add_(edges).relu_()
        messages.index_copy_(0, batch.loops, x)
        ctx.batch = batch
        ctx.save_for_backward(messages, weights)
        entries = torch.arange(len(messages), device=x.device)
        return functional.embedding_bag(
            entries, messages, batch.row_starts, mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        batch, (messages, weights) = ctx.batch, ctx.saved_tensors
        received = grad.index_select(0, batch.edge_index[1])
        of_weights = (received * messages).sum(1) if ctx.needs_input_grad[2] else None
        if weights is not None:
            received.mul_(weights.unsqueeze(1))
        own = received.index_select(0, batch.loops)
        received = torch.ops.aten.threshold_backward(received, messages, 0).index_fill_(
            0, batch.loops, 0
        )
        sent = functional.embedding_bag(batch.mirrored, received, batch.row_starts, mode="sum")
        return sent.add_(own), received, of_weights, None


class _PropagateMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, batch: Batch, edges: Weight) -> Tensor:
        messages, rows = x.index_select(0, batch.columns), batch.edge_index[1]
        messages = messages if edges is None else messages.add_(edges)
        largest = x.scatter_reduce(0, rows.unsqueeze(1).expand_as(messages), messages, "amax")
        ctx.batch = batch
        ctx.save_for_backward(messages, largest)
        return largest

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        batch, (messages, largest) = ctx.batch, ctx.saved_tensors
        rows, entries = batch.edge_index[1], torch.arange(len(messages), device=grad.device)
        won = largest.index_select(0, rows).eq_(messages)
        shares = grad / functional.embedding_bag(entries, won, batch.row_starts, mode="sum")
        won.mul_(shares.index_select(0, rows))
        sent = functional.embedding_bag(batch.mirrored, won, batch.row_starts, mode="sum")
        return sent, None, won if ctx.needs_input_grad[2] else None


def segment_max(x: Tensor, segments: Tensor, count: int) -> Tensor:
    """From [rows, width] to [count, width]. PyG's `scatter` warns on CUDA without torch-scatter."""
    places, largest = segments.unsqueeze(1).expand_as(x), x.new_zeros(count, x.shape[1])
    return largest.scatter_reduce_(0, places, x, "amax", include_self=False)
