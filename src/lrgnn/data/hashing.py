"""Hashes of words and of numbers. Saved models hold them, so they never change.

The export, which must stand alone, has its own copy.
"""

import hashlib

from torch import Tensor


def category(text: str) -> int:
    """The integer that stands for a category."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


def mix(numbers: Tensor) -> Tensor:
    """A hash of each."""
    for odd in 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D:
        numbers = (numbers + 1) * odd
        numbers = numbers ^ ((numbers >> 32) & 0xFFFFFFFF)
    return numbers
