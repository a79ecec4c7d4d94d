"""Follow the jobs through the files that they write, and tell the terminal, logger and clock."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lrgnn.core.files import read_json, write_json
from lrgnn.nas.jobs import SupernetJob
from lrgnn.report.loggers import Tracker
from lrgnn.report.terminal import Display
from lrgnn.train.executor import Executor

_POLL_SECONDS = 1.0


class Stage(NamedTuple):
    words: str = ""  # for the start-up line
    work: float = 0  # for the time left, in epochs of a derived network


class Monitor:
    def __init__(self, state: Path, role: str, executor: Executor, display: Display) -> None:
        self.state, self.role, self.executor, self.display = state, role, executor, display
        self.tracker = Tracker(display.say)
        self.expect({"evaluate": Stage()})
        self._seen: dict[Path, tuple[list[int], float, int]] = {}  # when written, work, epochs

    def expect(self, plan: Mapping[str, Stage], time_limit: float | None = None) -> None:
        self.plan = plan
        self.display.expect({name: stage.work for name, stage in plan.items()}, time_limit)

    def seconds(self) -> Mapping[str, float]:
        """Wall time for each stage, summed over every attempt at the run and every part of it."""
        total: Counter[str] = Counter()
        for clock in self.state.glob("seconds/*.json"):
            total.update(read_json(clock))
        return total

    def add_seconds(self, seconds: Mapping[str, float], clock: str = "") -> None:
        """Each thread and process has a clock of its own."""
        path = self.state / "seconds" / f"{self.role}{clock}.json"
        spent = read_json(path) if path.exists() else {}
        write_json(path, spent | {name: spent.get(name, 0.0) + s for name, s in seconds.items()})

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        counted_until, stopping = time.monotonic(), threading.Event()
        earlier = {path: _written(path) for path in (self.state / name).rglob("*")}
        self.executor.jobs = {}

        def look() -> None:
            nonlocal counted_until
            if self._read_jobs(earlier):
                self.add_seconds({name: (now := time.monotonic()) - counted_until})
                counted_until = now

        def keep_looking() -> None:
            while not stopping.wait(_POLL_SECONDS):
                with suppress(OSError):  # A full disk is for the main thread to report.
                    look()

        thread = threading.Thread(target=keep_looking, daemon=True)
        with self.display.stage(name):
            thread.start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()
            look()

    def _read_jobs(self, earlier: Mapping[Path, int]) -> bool:
        """Pass on what has changed, and say whether any of it is this attempt's work."""
        any_new = False
        for path, job in self.executor.jobs.items():
            written = list(map(_written, job.files))
            seen, counted, known = self._seen.get(path, ([0] * len(written), 0.0, 0))
            if written == seen:
                continue
            work, epochs = job.progress(known)
            self._seen[path] = written, work, known + len(epochs)
            # An earlier attempt's work moves the bar, but says nothing about the speed.
            new = written != [earlier.get(file, 0) for file in job.files]
            self.display.advanced(work - counted, timed=new)
            any_new |= new
            if isinstance(job, SupernetJob):
                self.tracker.searched(job.number, epochs)
            else:
                series = path.relative_to(self.state).with_suffix("").as_posix()
                self.tracker.trained(series, epochs, known)
        return any_new


def _written(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
