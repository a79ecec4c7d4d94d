"""What a run prints: a start-up line, one progress display and a summary."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from lrgnn.report import text
from lrgnn.report.summary import summary

if TYPE_CHECKING:  # A single run shows no table.
    from lrgnn.report.tables import ReportTable


class Display:
    """In a log, or beside other jobs, a line for each stage takes the place of the live bar."""

    def __init__(self, job: str | None = None, live: bool = False, started: float = 0.0) -> None:
        """`started` is when the command began, by `time.time()`."""
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._prefix = f"[{job}] " if job else ""
        self._live = live and self._console.is_terminal
        self._origin = started or time.time()
        self.expect({})

    def say(self, *lines: str) -> None:
        for line in lines:
            self._console.print(self._prefix + line, soft_wrap=True)

    def expect(self, work: Mapping[str, float], time_limit: float | None = None) -> None:
        """`work` is that of each stage, in order."""
        self._expected, self._limit = work, time_limit
        self._done, self._timed_work = dict.fromkeys(work, 0.0), 0.0
        self._started = self._last_advance = time.time()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage = name
        if self._live:
            with Live(console=self._console, get_renderable=self._bar, transient=True):
                yield
        else:
            self.say(f"{name}: {self._times()}")
            yield
        self._done[name] = self._expected[name]

    def track(self, items: Sequence[int], stage: str) -> Iterator[int]:
        """Show the progress through `items`; in a log, as a line every ten seconds."""
        self.expect({stage: len(items)})
        with self.stage(stage):
            shown = time.time()
            for done, item in enumerate(items, start=1):
                yield item
                self.advanced(1, timed=True)
                if not self._live and time.time() - shown > 10:
                    self.say(f"{stage}: {done} of {len(items)}, {self._times()}")
                    shown = time.time()

    def advanced(self, work: float, timed: bool) -> None:
        """By so many epochs of a derived network; `timed` unless an earlier attempt did them."""
        stage = self._stage
        # A stage that overruns its estimate does not eat into the next.
        self._done[stage] = min(self._done[stage] + work, self._expected[stage])
        if timed:
            self._timed_work += work
            self._last_advance = time.time()

    def _bar(self) -> RenderableType:
        row = Table.grid(padding=(0, 2))
        bar = ProgressBar(sum(self._expected.values()), sum(self._done.values()), width=30)
        if self._limit:
            bar = ProgressBar(self._limit, time.time() - self._origin, width=30)
        row.add_row(f"{self._stage:8}", bar, self._times())
        return row

    def _times(self) -> str:
        now = time.time()
        elapsed = f"{text.duration(now - self._origin)} so far"
        if self._limit:
            return (
                f"{elapsed}, at most {text.duration(max(1, self._limit - now + self._origin))} left"
            )
        if not self._timed_work:
            return elapsed
        pace = (self._last_advance - self._started) / self._timed_work
        work_left = sum(self._expected.values()) - sum(self._done.values())
        left = max(1.0, pace * work_left - (now - self._last_advance))
        return f"{elapsed}, about {text.duration(left)} left"

    def summarise(
        self, result: Mapping[str, Any], folder: Path, trusted: frozenset[str] = frozenset()
    ) -> None:
        lines = summary(result, folder, trusted, in_full=self._live or not self._prefix)
        self.say(*(line for line in lines if line or not self._prefix))

    def show_table(self, table: "ReportTable") -> None:
        grid = Table(*table.header, box=box.SIMPLE)
        for row in table.rows:
            grid.add_row(*row)
        for column in grid.columns:
            column.overflow = "fold"
        self.say("", table.caption)
        # A log has no width, so no cell needs to be broken there.
        plain = Console(markup=False, highlight=False, emoji=False, width=160)
        (self._console if self._console.is_terminal else plain).print(grid)
