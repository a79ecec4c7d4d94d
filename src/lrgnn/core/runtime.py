"""Settings of the process in which networks are trained: device, threads, seeds."""

import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from lrgnn.core.errors import UserError
from lrgnn.core.pace import Pace

_MAX_SLOTS, _SLOT_BYTES = 10, 4 * 2**30  # on one GPU
_TORCH = threading.RLock()  # Its settings and its random numbers are those of the whole process.


def derive_seed(*parts: object) -> int:
    """A seed for one piece of work, so that no result depends on what ran before it."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4])


def seed_torch(seed: int, device: str) -> None:
    """`torch.manual_seed` would also reseed devices that belong to the caller."""
    torch.default_generator.manual_seed(seed)
    if device.startswith("cuda"):
        torch.cuda.manual_seed_all(seed)
    elif device.startswith("mps"):
        torch.mps.manual_seed(seed)


def choose_device(name: str) -> str:
    """MPS must be asked for: it has no double precision, and small graphs gain little on it."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    found: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    if name.partition(":")[0] not in ("cpu", *found):
        raise UserError(f"device={name}, and must be auto, cpu, cuda or mps.")
    if name in found and not found[name]():
        raise UserError(f"device={name}, but torch finds no {name.upper()} device. Use device=cpu.")
    return name


def device_slots(device: str, cores: int, first: int = 0) -> list[str]:
    """A device for each job that may run at once, and each also takes a core.

    `first` is the number of this run among those of a sweep, which start at different GPUs.
    """
    if device != "cuda":
        return [device] * (cores if device == "cpu" else 1)
    memories = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    # A card reports a little less than its nominal size.
    room = [
        min(_MAX_SLOTS, max(1, int(each.total_memory / _SLOT_BYTES + 0.2))) for each in memories
    ]
    rounds = range(max(room))
    order = [(first * cores + step) % len(room) for step in range(len(room))]
    return [f"cuda:{n}" for turn in rounds for n in order if turn < room[n]][:cores]


def has_quick_bfloat16() -> bool:
    """Without these instructions a CPU emulates it, more slowly than it does float32."""
    able = torch.cpu.get_capabilities()
    return bool((able.get("avx512_bf16") or able.get("amx_bf16")) and torch.backends.mkldnn.enabled)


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
    deadline: float = math.inf  # by time.time(), which all processes share
    allowance: float = math.inf  # the seconds that one job may take

    def pace(self) -> Pace:
        """Of a job that starts now."""
        return Pace(self.deadline, self.allowance)

    @contextmanager
    def applied(self) -> Iterator[None]:
        for name in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
            os.environ.setdefault(name, "64")  # In bfloat16 each new shape of a batch adds kernels.
        if self.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        place = torch.device(self.device)
        with _TORCH, torch.random.fork_rng(devices=[]):
            torch.empty(0, device=place)  # CUDA has no generators until it is used.
            states = {each: each.get_state() for each in torch.cuda.default_generators}
            threads = torch.get_num_threads()
            deterministic = torch.are_deterministic_algorithms_enabled()
            # MPS has no deterministic form of some scatters, and would refuse them.
            torch.use_deterministic_algorithms(self.deterministic, warn_only=place.type == "mps")
            # Weight decay drives unused weights into denormals, which are many times slower.
            torch.set_flush_denormal(True)
            torch.set_num_threads(self.threads)
            try:
                with torch.enable_grad(), in_float32():
                    yield
            finally:
                for generator, state in states.items():
                    generator.set_state(state)
                torch.set_num_threads(threads)
                torch.set_flush_denormal(False)
                torch.use_deterministic_algorithms(deterministic)
