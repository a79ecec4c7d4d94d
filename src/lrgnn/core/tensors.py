"""Tensors on disk, with no pickle."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from lrgnn.core.files import write_atomically


def save_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    # safetensors refuses tensors that share memory, as tied weights do.
    dense = torch.contiguous_format
    plain = {name: tensor.cpu().clone(memory_format=dense) for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain))


def load_tensors(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load(path.read_bytes())
