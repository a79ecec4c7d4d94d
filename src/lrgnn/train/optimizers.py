"""Optimisers by name, and Muon."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lrgnn.config.settings import OPTIMIZERS, SearchConfig, TrainConfig
from lrgnn.core.specs import resolve

# The layers that read the data or give the logits, by the names that every network has for them.
_INPUT_OR_OUTPUT = re.compile(
    r"(^|\.)(preprocess\.0|embed|embed_edges|columns|classifier|last)(\.|$)"
)
_SGD_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Jordan et al.'s coefficients


def usual_arguments(settings: SearchConfig | TrainConfig, lr: float) -> dict[str, Any]:
    arguments = {"lr": lr}
    if settings.weight_decay:
        arguments["weight_decay"] = settings.weight_decay
    if settings.optimizer == "muon":
        arguments["momentum"] = settings.momentum
    return arguments


def make_optimizer(
    name: str,
    network: nn.Module,
    hidden: int,
    fused: bool,
    arguments: Mapping[str, Any],
    by_role: bool = True,
) -> torch.optim.Optimizer:
    """Build a built-in optimiser, or the class with that dotted name, for all of `network`."""
    parameters = list(network.parameters())
    if name not in OPTIMIZERS:
        return resolve(name)(parameters, **arguments)
    defaults: dict[str, Any] = {"weight_decay": 0.0}
    defaults["fused"] = fused and (name != "adagrad" or parameters[0].is_cpu)
    if name == "sgd":
        defaults["momentum"] = _SGD_MOMENTUM
    if name == "muon":
        defaults["matrices"] = hidden_matrices(network, hidden, by_role)
    return resolve(OPTIMIZERS[name])(parameters, **defaults | dict(arguments))


def hidden_matrices(network: nn.Module, hidden: int, by_role: bool = True) -> list[Tensor]:
    """The weights that map hidden states to hidden states, and so no input or output layer."""
    return [
        weight
        for name, module in network.named_modules()
        if not isinstance(module, nn.Embedding | nn.EmbeddingBag)
        if not (by_role and _INPUT_OR_OUTPUT.search(name))
        for weight in module.parameters(recurse=False)
        if weight.dim() == 2 and all(size % hidden == 0 for size in weight.shape)
    ]


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for the hidden matrices, and AdamW for every other parameter.

    A matrix moves along its orthogonalised Nesterov momentum. `torch.optim.Muon` takes nothing but
    matrices, and always computes in bfloat16, which most CPUs emulate slowly.

    Args:
        params: All parameters.
        matrices: Those of them that Muon updates.
        matrix_lr_ratio: The matrices' learning rate as a multiple of `lr`.
        momentum: The decay of the matrices' average gradient.
        steps: The number of Newton-Schulz iterations.
        **adamw: The arguments of `torch.optim.AdamW`. `weight_decay` also decays the matrices.
    """

    dtype: torch.dtype | None = None  # of the iteration; by default that of the weights

    def __init__(
        self,
        params: Iterable[Tensor],
        matrices: Iterable[Tensor],
        matrix_lr_ratio: float = 3.0,
        momentum: float = 0.95,
        steps: int = 5,
        **adamw: Any,
    ) -> None:
        super().__init__(params, **adamw)
        self._matrices, self._ratio = set(matrices), matrix_lr_ratio
        self._momentum, self._steps = momentum, steps
        self._step_supports_amp_scaling = False  # The matrices need unscaled gradients.

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        (group,) = self.param_groups
        every, by_shape = group["params"], defaultdict(list)
        for weight in every:
            if weight.grad is not None and weight in self._matrices:
                by_shape[weight.shape].append(weight)
        for matrices in by_shape.values():
            self._update(matrices, group["lr"] * self._ratio, group["weight_decay"])
        group["params"] = [weight for weight in every if weight not in self._matrices]
        try:
            super().step()
        finally:
            group["params"] = every
        return loss

    def _update(self, matrices: Sequence[Any], lr: float, weight_decay: float) -> None:
        """Matrices of one shape are orthogonalised as one batch."""
        directions = []
        for weight in matrices:
            if not (state := self.state[weight]):  # AdamW expects a step in every state it loads.
                state |= {"step": torch.zeros(()), "momentum_buffer": torch.zeros_like(weight)}
            average = state["momentum_buffer"].lerp_(weight.grad, 1 - self._momentum)
            directions.append(weight.grad.lerp(average, self._momentum))
        rows, columns = matrices[0].shape
        scale = lr * max(1, rows / columns) ** 0.5
        updates = orthogonalise(torch.stack(directions).to(dtype=self.dtype), self._steps)
        for weight, update in zip(matrices, updates, strict=True):
            weight.mul_(1 - lr * weight_decay).sub_(update, alpha=scale)


def orthogonalise(matrices: Tensor, steps: int) -> Tensor:
    """Bring the singular values of [count, rows, columns] near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT, steps).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _NEWTON_SCHULZ
    with torch.autocast(x.device.type, enabled=False):
        for _ in range(steps):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)
