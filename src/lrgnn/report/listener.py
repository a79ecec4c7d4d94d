"""The events of a run. The terminal and the loggers listen to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from lrgnn.core.space import Weights

Rows = Sequence[Mapping[str, float]]


class Listener:
    def began(self, stage: str) -> None: ...

    def advanced(self, stage: str, work: float, timed: bool) -> None:
        """By so many epochs of a derived network; `timed` unless an earlier attempt did them."""

    def logged(self, series: str, rows: Rows) -> None:
        """All the epochs so far of one fit or one search seed."""

    def search_began(self, start: Weights, shared_kinds: Sequence[str]) -> None:
        """With the options' weights before any training."""

    def pictured(self, pictures: Mapping[str, bytes]) -> None:
        """Those of the search, as soon as it is over."""

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None: ...
