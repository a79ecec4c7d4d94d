"""Run the jobs that are not finished yet, on the cores and GPUs there are."""

import re
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from joblib import Parallel, delayed

from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import OutOfTimeError, UserError
from lrgnn.core.processes import release_freed_memory, tied_workers
from lrgnn.core.runtime import Compute, device_slots

Result = TypeVar("Result", covariant=True)


class Job(Protocol[Result]):
    """Work that leaves its result in a file."""

    @property
    def path(self) -> Path: ...

    @property
    def files(self) -> Sequence[Path]:
        """Those that change as it makes progress."""

    @property
    def in_workers(self) -> bool: ...

    @property
    def uses_device(self) -> bool: ...

    def run(self, compute: Compute) -> None: ...

    def finished(self) -> Result | None: ...

    def progress(self, known: int) -> tuple[float, list[Any]]:
        """The work so far, in epochs of a derived network, and the epochs after `known` ones."""


@dataclass
class Executor:
    cores: int
    compute: Compute
    number: int = 0  # among the jobs of a sweep that run side by side
    jobs: dict[Path, Job[Any]] = field(default_factory=dict)  # all so far, for the display

    def slots(self, jobs: Sequence[Job[Any]], threads: int = 1) -> list[str]:
        """A device for each of these jobs that may run at once."""
        device = self.compute.device if any(job.uses_device for job in jobs) else "cpu"
        return device_slots(device, max(1, self.cores // threads), self.number)

    def run(self, jobs: Sequence[Job[Result]], threads: int = 1) -> list[Result]:
        """Results depend on `threads`, and not on how many jobs run at once or in what order."""
        self.jobs = self.jobs | {job.path: job for job in jobs}  # another thread reads it
        waiting = [job for job in jobs if job.finished() is None]
        places = self.slots(waiting, threads)
        processes = 1
        if len(waiting) > 1 and waiting[0].in_workers:
            # One size from stage to stage lets joblib keep its workers, which start slowly.
            processes = min(len(places), max(FOLDS, len(waiting)))
            release_freed_memory()
        computes = (replace(self.compute, threads=threads, device=each) for each in cycle(places))
        try:
            pool = Parallel(
                processes,
                backend=tied_workers(nesting_level=0),
                batch_size=1,
                max_nbytes="4M",  # Workers share a larger array, and do not each get a copy.
                mmap_mode="c",  # torch wants arrays that it could write to.
            )
            pool(
                delayed(_run)(job, compute) for job, compute in zip(waiting, computes, strict=False)
            )
        except BrokenExecutor:
            raise UserError(
                "A worker was killed, most likely for lack of memory. "
                "Resume with fewer at once, as in cores=1."
            ) from None
        if None in (results := [job.finished() for job in jobs]):
            raise OutOfTimeError
        return cast(list[Result], results)


def _run(job: Job[Any], compute: Compute) -> None:
    try:
        with compute.applied(), suppress(OutOfTimeError):  # Raising would cost the workers.
            job.run(compute)
    except RuntimeError as error:
        if not re.search("out of memory|ALLOC_FAILED|can't allocate|not enough mem", str(error)):
            raise
        raise UserError(
            f"{compute.device} ran out of memory. Resume with fewer jobs at once, as in cores=1; "
            "or in a new out=, lower dataset.batch_size, search.hidden, tune.hidden or ops."
        ) from None
    finally:
        release_freed_memory()
