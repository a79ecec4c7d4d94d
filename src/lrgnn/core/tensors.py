"""Tensors on disk, with no pickle, and on their way to a device."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from lrgnn.core.files import write_atomically


def save_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: Any = None) -> None:
    # safetensors refuses tensors that share memory, as tied weights do.
    dense = torch.contiguous_format
    plain = {name: tensor.cpu().clone(memory_format=dense) for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain, metadata))


def load_tensors(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load(path.read_bytes())


def to_device(values: np.ndarray | Tensor, device: str | torch.device) -> Tensor:
    """Only CUDA can copy from a temporary without a wait. MPS also has no double precision."""
    tensor = (
        values if isinstance(values, Tensor) else torch.from_numpy(np.ascontiguousarray(values))
    )
    if (kind := torch.device(device).type) == "mps" and tensor.dtype == torch.float64:
        tensor = tensor.float()
    return tensor.to(device, non_blocking=kind == "cuda")
