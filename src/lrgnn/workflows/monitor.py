"""Follow the workers through the files that they write, for the display, W&B and the clock."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from lrgnn.files import read_json, write_json
from lrgnn.reporting.terminal import Display
from lrgnn.reporting.tracking import Tracker
from lrgnn.search.jobs import SupernetJob
from lrgnn.training.workers import Workers

_POLL_SECONDS = 1.0


class Monitor:
    def __init__(
        self, state: Path, role: str, workers: Workers, display: Display, tracker: Tracker
    ) -> None:
        self._state, self._workers, self._display, self.tracker = state, workers, display, tracker
        self._clock = state / "seconds" / f"{role}.json"
        self._seen: dict[Path, tuple[int, float]] = {}  # job -> when written, work done

    def seconds(self) -> dict[str, float]:
        """Wall time for each stage, summed over every attempt at the run and every part of it."""
        total: defaultdict[str, float] = defaultdict(float)
        for clock in self._clock.parent.glob("*.json"):
            for stage, seconds in read_json(clock).items():
                total[stage] += seconds
        return dict(total)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, stopping = time.monotonic(), threading.Event()
        clock = read_json(self._clock) if self._clock.exists() else {}
        earlier = {path: _written(path) for path in (self._state / name).rglob("*.json")}
        self._workers.jobs = {}
        self._display.begin(name)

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
        for path, job in self._workers.jobs.items():
            written = _written(path)
            seen, counted = self._seen.get(path, (0, 0.0))
            if written == seen:
                continue
            work = job.work_done()
            self._seen[path] = written, work
            # An earlier attempt's work moves the bar, but says nothing about the speed.
            new = written != earlier.get(path)
            self._display.advance(stage, work - counted, timed=new)
            any_new |= new
            if isinstance(job, SupernetJob):
                self.tracker.log_search(job.number, job.history())
        return any_new


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
