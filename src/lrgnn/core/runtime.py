"""Settings of the process in which networks are trained: device, threads, seeds."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from lrgnn.core.errors import UserError

_TORCH = threading.RLock()  # Its settings and its random numbers are those of the whole process.


def derive_seed(*parts: object) -> int:
    """A seed for one piece of work, so that no result depends on what ran before it."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4])


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("device=cuda, but torch finds no CUDA device. Use device=cpu.")
    return name


@contextmanager
def in_float32() -> Iterator[None]:
    """Whatever default the caller has set."""
    callers = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(callers)


@dataclass(frozen=True)
class Compute:
    """Where one network trains. A caller's own settings come back afterwards."""

    device: str = "cpu"
    threads: int = 1
    deterministic: bool = False

    @contextmanager
    def applied(self) -> Iterator[None]:
        if self.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        with _TORCH, torch.random.fork_rng(devices=[]):
            threads = torch.get_num_threads()
            deterministic = torch.are_deterministic_algorithms_enabled()
            torch.use_deterministic_algorithms(self.deterministic)
            # Weight decay drives unused weights into denormals, which are many times slower.
            torch.set_flush_denormal(True)
            torch.set_num_threads(self.threads)
            try:
                with torch.enable_grad(), in_float32():
                    yield
            finally:
                torch.set_num_threads(threads)
                torch.set_flush_denormal(False)
                torch.use_deterministic_algorithms(deterministic)
