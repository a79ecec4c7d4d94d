"""Follow the jobs through the files that they write, and tell the listeners and the clock."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lrgnn.core.files import read_json, write_json
from lrgnn.report.listener import Listener, Rows
from lrgnn.train.executor import Executor

_POLL_SECONDS = 1.0


class Monitor:
    def __init__(
        self, state: Path, role: str, executor: Executor, listeners: Sequence[Listener]
    ) -> None:
        self._state, self._executor, self._listeners = state, executor, listeners
        self._clock = state / "seconds" / f"{role}.json"
        self._seen: dict[Path, tuple[list[int], float]] = {}  # job -> when written, work done

    def seconds(self) -> dict[str, float]:
        """Wall time for each stage, summed over every attempt at the run and every part of it."""
        total: defaultdict[str, float] = defaultdict(float)
        for clock in self._clock.parent.glob("*.json"):
            for stage, seconds in read_json(clock).items():
                total[stage] += seconds
        return dict(total)

    def log(self, series: Mapping[str, Rows]) -> None:
        for name, rows in series.items():
            for listener in self._listeners:
                listener.logged(name, rows)

    def show(self, pictures: Mapping[str, bytes]) -> None:
        for listener in self._listeners:
            listener.pictured(pictures)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, stopping = time.monotonic(), threading.Event()
        clock = read_json(self._clock) if self._clock.exists() else {}
        earlier = {path: _written(path) for path in (self._state / name).rglob("*")}
        self._executor.jobs = {}
        for listener in self._listeners:
            listener.began(name)

        def look() -> None:
            if self._read_jobs(name, earlier):
                seconds = clock.get(name, 0.0) + time.monotonic() - started
                write_json(self._clock, clock | {name: seconds})

        def keep_looking() -> None:
            while not stopping.wait(_POLL_SECONDS):
                with suppress(OSError):  # A full disk is for the main thread to report.
                    look()

        thread = threading.Thread(target=keep_looking, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
        look()

    def _read_jobs(self, stage: str, earlier: Mapping[Path, int]) -> bool:
        """Pass on what has changed, and say whether any of it is this attempt's work."""
        any_new = False
        for path, job in self._executor.jobs.items():
            written = list(map(_written, job.files))
            seen, counted = self._seen.get(path, ([0] * len(written), 0.0))
            if written == seen:
                continue
            work, rows = job.progress()
            self._seen[path] = written, work
            # An earlier attempt's work moves the bar, but says nothing about the speed.
            new = written != [earlier.get(file, 0) for file in job.files]
            for listener in self._listeners:
                listener.advanced(stage, work - counted, timed=new)
            any_new |= new
            series = path.relative_to(self._state).with_suffix("").as_posix()
            self.log({getattr(job, "series", series): rows})
        return any_new


def add_seconds(state: Path, clock: str, seconds: Mapping[str, float]) -> None:
    """Add to the wall time of these stages, in a clock that no other process writes."""
    path = state / "seconds" / f"{clock}.json"
    earlier = read_json(path) if path.exists() else {}
    write_json(path, earlier | {name: earlier.get(name, 0.0) + s for name, s in seconds.items()})


def _written(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
