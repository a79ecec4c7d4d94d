"""A bidirectional GRU over padded sequences, for the CPU."""

from typing import Any

import torch
from torch import Tensor, nn

from lrgnn.nn.functional import in_full_precision

_CLOSED = 1e4  # An update gate with this input keeps the state as it is.


def bidirectional_gru(gru: nn.GRU, x: Tensor, padding: Tensor | None) -> Tensor:
    """What `gru` gives for packed sequences, without its copy of the whole input at each step.

    Args:
        gru: One bidirectional layer.
        x: [sequences, steps, features].
        padding: [sequences, steps, 1], true after each sequence's end.

    Returns:
        [sequences, steps, 2 * width]. The values at padding mean nothing.
    """
    input_weight, state_weight, input_bias, state_bias = (
        torch.stack([getattr(gru, f"{name}_l0{end}") for end in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    x = x.transpose(0, 1)
    both = torch.stack([x, x.flip(0)])
    gates = torch.baddbmm(input_bias.unsqueeze(1), both.flatten(1, 2), input_weight.mT)
    gates = gates.to(state_weight.dtype).unflatten(1, x.shape[:2])
    # Read backwards, a sequence starts with its padding, through which the state must stay 0.
    closed = None if padding is None else _CLOSED * padding.transpose(0, 1).flip(0)
    with in_full_precision(gates):
        ahead, back = _Scan.apply(gates, state_weight, state_bias.unsqueeze(1), closed)
    return torch.cat([ahead.transpose(0, 1), back.flip(0).transpose(0, 1)], dim=2)


class _Scan(torch.autograd.Function):
    """Both directions step together. Tensors are [direction, step, sequence, gates x width]."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, closed: Tensor | None
    ) -> Tensor:
        width, gates = weight.shape[2], inputs.clone()
        reset, update, candidate = gates.split(width, dim=3)
        if closed is not None:
            update[1] += closed
        states = gates.new_zeros(2, gates.shape[1] + 1, gates.shape[2], width)
        recalled = torch.empty_like(candidate)
        for step in range(gates.shape[1]):
            mapped = torch.baddbmm(bias, states[:, step], weight.mT) if step else bias
            gates[:, step, :, : 2 * width].add_(mapped[..., : 2 * width]).sigmoid_()
            recalled[:, step] = mapped[..., 2 * width :]
            new = candidate[:, step].addcmul_(reset[:, step], recalled[:, step]).tanh_()
            torch.lerp(new, states[:, step], update[:, step], out=states[:, step + 1])
        ctx.save_for_backward(gates, recalled, states, weight)
        return states[:, 1:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gates, recalled, states, weight = ctx.saved_tensors
        width, aten = weight.shape[2], torch.ops.aten
        of_inputs, of_mapped = torch.empty_like(gates), torch.empty_like(gates)
        carried = torch.zeros_like(grad[:, 0])
        for step in reversed(range(gates.shape[1])):
            reset, update, new = gates[:, step].split(width, dim=2)
            of_state = carried + grad[:, step]
            carried = of_state * update
            of_new = aten.tanh_backward(of_state - carried, new)
            of_reset = aten.sigmoid_backward(of_new * recalled[:, step], reset)
            of_update = aten.sigmoid_backward(of_state * (states[:, step] - new), update)
            of_inputs[:, step] = torch.cat([of_reset, of_update, of_new], dim=2)
            of_mapped[:, step] = torch.cat([of_reset, of_update, of_new * reset], dim=2)
            if step:
                carried.baddbmm_(of_mapped[:, step], weight)
        # The first state is 0, so it adds nothing to the weight's gradient.
        of_weight = of_mapped[:, 1:].flatten(1, 2).mT @ states[:, 1:-1].flatten(1, 2)
        return of_inputs, of_weight, of_mapped.sum(dim=(1, 2)).unsqueeze(1), None
