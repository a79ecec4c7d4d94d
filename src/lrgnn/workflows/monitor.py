"""Follow the workers through the files that they write, for the display, W&B and the clock."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lrgnn.files import read_json, write_json
from lrgnn.reporting.terminal import Display
from lrgnn.reporting.tracking import Tracker
from lrgnn.search.differentiable import SupernetJob
from lrgnn.training.workers import Workers

_POLL_SECONDS = 1.0


class Monitor:
    def __init__(self, state: Path, workers: Workers, display: Display, tracker: Tracker) -> None:
        self._workers, self._display, self._tracker = workers, display, tracker
        self._clock = state / "seconds.json"
        # Wall time for each stage, summed over every attempt at this run.
        self.seconds: dict[str, float] = read_json(self._clock) if self._clock.exists() else {}
        self._seen: dict[Path, tuple[int, float]] = {}  # job -> when written, work done

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, stopping = time.monotonic(), threading.Event()
        earlier, wall_clock_at_start = self.seconds.get(name, 0.0), time.time_ns()
        self._seen = {}
        self._workers.jobs = {}
        self._display.begin(name)

        def look() -> None:
            # Work from an earlier attempt moves the bar, but says nothing about the speed.
            if self._read_jobs(name, since=wall_clock_at_start):
                self.seconds[name] = earlier + time.monotonic() - started
                write_json(self._clock, self.seconds)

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

    def _read_jobs(self, stage: str, since: int) -> bool:
        """Pass on what has changed, and say whether any of it is new work."""
        new_work = False
        for path, job in self._workers.jobs.items():
            written = path.stat().st_mtime_ns if path.exists() else 0
            seen, counted = self._seen.get(path, (0, 0.0))
            if written == seen:
                continue
            work = job.work_done()
            self._seen[path] = written, work
            self._display.advance(stage, work - counted, timed=written >= since)
            new_work |= written >= since
            if isinstance(job, SupernetJob):
                self._tracker.log_search(job.index, job.history())
        return new_work
