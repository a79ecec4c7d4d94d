"""Modules whose tensors get their sizes from the data that they learned."""

from typing import Any

import torch
from torch import Tensor, nn


class SizedByData(nn.Module):
    """Its annotated tensors are its buffers. Empty at first, they take any shape on loading."""

    def __init__(self, **tensors: Tensor) -> None:
        super().__init__()
        for name in type(self).__annotations__:
            self.register_buffer(name, tensors.get(name, torch.empty(0)))

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        for name in self._buffers:
            setattr(self, name, state_dict[prefix + name])
