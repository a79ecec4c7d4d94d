"""DrNAS (Chen et al., ICLR 2021): the mixing weights are drawn from a Dirichlet distribution.

The paper's progressive growth of the supernet, which only saves memory, is left out.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Dirichlet
from torch.nn import functional

from lrgnn import AlternatingModule


def concentration(logits: Tensor) -> Tensor:
    """beta, which a shifted ELU keeps positive."""
    return (functional.elu(logits.float()) + 1).clamp(min=1e-4)


class DrNas(AlternatingModule):
    """It learns each decision's concentration beta through the gradient of the samples.

    Args:
        penalty: The weight of beta's distance from the uniform distribution's, which is 1.
    """

    def __init__(self, *args: Any, penalty: float = 0.001, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.penalty = penalty

    def sample(self, logits: Mapping[str, Tensor], temperature: float) -> dict[str, Tensor]:
        return {
            decision: Dirichlet(concentration(row), validate_args=False).rsample()
            for decision, row in logits.items()
        }

    def architecture_loss(self, weights: Mapping[str, Tensor]) -> Tensor:
        beta = concentration(torch.cat(list(self.logits.values())))
        return self.penalty * (beta - 1).norm()

    def architecture_weights(self) -> dict[str, dict[str, float]]:
        """The distribution's mean, whose heaviest options make the architecture."""
        means = {name: Dirichlet(concentration(row)).mean for name, row in self.logits.items()}
        return {
            name: dict(zip(self.options[name], mean.tolist(), strict=True))
            for name, mean in means.items()
        }
