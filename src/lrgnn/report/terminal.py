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

from lrgnn.core.specs import targets_in
from lrgnn.core.trust import Trust
from lrgnn.core.words import counted
from lrgnn.models.architectures import from_description
from lrgnn.report import tables
from lrgnn.report.listener import Listener
from lrgnn.report.text import (
    PROTOCOL_NOTES,
    assessment,
    cautions,
    contest,
    decided,
    duration,
    early_ends,
    mean_and_deviation,
    mean_and_range,
    repetition,
    short,
    shown,
    size,
    trustworthiness,
    unit,
)

if TYPE_CHECKING:  # command=report has no need of torch
    from lrgnn.data.graphs import Graphs


class Display(Listener):
    """In a log, or beside other jobs, a line for each stage takes the place of the live bar."""

    def __init__(self, job: str | None = None, live: bool = False, started: float = 0.0) -> None:
        """`started` is when the command began, by `time.time()`."""
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._prefix = f"[{job}] " if job else ""
        self._live = live and self._console.is_terminal
        self._stage = ""
        self._expected: Mapping[str, float] = {}
        self._done: dict[str, float] = {}
        self._timed_work = 0.0
        self._limit: float | None = None
        self._started = self._last_advance = time.monotonic()
        self._origin = self._started - (time.time() - started if started else 0)

    def say(self, *lines: str) -> None:
        self._console.print("\n".join(self._prefix + line for line in lines), soft_wrap=True)

    def announce(
        self,
        graphs: "Graphs",
        reading: Sequence[str],
        plan: Sequence[str],
        out: str,
        cores: int,
        device: str,
    ) -> None:
        place = counted(cores, "core") if device == "cpu" else device
        self.say(
            f"{graphs.name}: {size(graphs.summary())}, {graphs.task.summary}. "
            f"Plan: {', '.join(plan)}, on {place}.",
            *reading,
            *(f"Note: {note}." for note in graphs.notes),
        )
        if not self._prefix:  # A sweep is resumed as a whole.
            self.say(f"Working in {out}; run again with this out= to resume after a stop.")

    @contextmanager
    def progress(
        self, expected: Mapping[str, float], seconds: float | None = None
    ) -> Iterator[None]:
        """`expected` is the work in each stage, in order. A time limit gives `seconds`."""
        self._limit = seconds
        self._expected, self._started = expected, time.monotonic()
        if self._live:
            with Live(console=self._console, get_renderable=self._bar, transient=True):
                yield
        else:
            yield

    def track(self, items: Sequence[int], stage: str) -> Iterator[int]:
        """Show the progress through `items`; in a log, as a line every ten seconds."""
        with self.progress({stage: len(items)}):
            self.began(stage)
            shown = time.monotonic()
            for done, item in enumerate(items, start=1):
                yield item
                self.advanced(stage, 1, timed=True)
                if not self._live and time.monotonic() - shown > 10:
                    self.say(f"{stage}: {done} of {len(items)}, {self._times()}")
                    shown = time.monotonic()

    def began(self, stage: str) -> None:
        if self._stage:
            self._done[self._stage] = self._expected[self._stage]
        self._stage = stage
        if not self._live:
            self.say(f"{stage}: {self._times()}")

    def advanced(self, stage: str, work: float, timed: bool) -> None:
        # A stage that overruns its estimate does not eat into the next.
        self._done[stage] = min(self._done.get(stage, 0.0) + work, self._expected[stage])
        if timed:
            self._timed_work += work
            self._last_advance = time.monotonic()

    def _bar(self) -> RenderableType:
        row = Table.grid(padding=(0, 2))
        bar = ProgressBar(sum(self._expected.values()), sum(self._done.values()), width=30)
        if self._limit:
            bar = ProgressBar(self._limit, time.monotonic() - self._started, width=30)
        row.add_row(f"{self._stage:8}", bar, self._times())
        return row

    def _times(self) -> str:
        now = time.monotonic()
        elapsed = f"{duration(now - self._origin)} so far"
        if self._limit:
            return f"{elapsed}, at most {duration(max(1, self._limit - now + self._started))} left"
        if not self._timed_work:
            return elapsed
        pace = (self._last_advance - self._started) / self._timed_work
        work_left = sum(self._expected.values()) - sum(self._done.values())
        left = max(1.0, pace * work_left - (now - self._last_advance))
        return f"{elapsed}, about {duration(left)} left"

    def summarise(
        self, result: Mapping[str, Any], folder: Path, trusted: frozenset[str] = frozenset()
    ) -> None:
        architecture, metric = result["architecture"], result["metric"]
        whose = " of fold 0" if result["outer_folds"] else ""
        lines = [f"Architecture{whose}: {result['method']}, depth {architecture['depth']}"]
        if board := result.get("leaderboard"):
            kept = (f"{row['learner']} {row['weight']:.0%}" for row in board if row["weight"])
            lines = [f"Ensemble: {', '.join(kept)}"]
        if "decisions" in architecture and (self._live or not self._prefix):
            # Putting it in words imports no op. An outside variant would be imported.
            ops = frozenset(targets_in(architecture.get("classes")))
            space, choices = from_description(
                architecture, "The result", Trust(typed=ops | trusted)
            )
            lines += [f"  {line}" for line in space.in_words(choices)]
        lines += [*decided(result), *contest(result)]
        if settings := result["hyperparameters"].items():
            lines.append("Trained with: " + " ".join(f"{k}={short(v)}" for k, v in settings))
        if (agreement := result["rank_correlation"]) is not None:
            lines.append(f"Rank correlation of the supernet with training anew: {agreement:.2f}")
        if "test" in result:
            folds = len(result["test"]["folds"])
            lines.append(
                f"Test {metric}: {mean_and_deviation(result['test'], metric)}{unit(metric)} "
                + (f"over {folds} {repetition(result['protocol'])}s " if folds > 1 else "")
                + f"(protocol={result['protocol']}, {PROTOCOL_NOTES[result['protocol']]})"
            )
            lines += assessment(result) + trustworthiness(result)
            if members := [member["mean"] for member in result.get("members", [])]:
                alone = mean_and_range(members, metric)
                lines.append(f"That is an ensemble of {len(members)}. Each alone: {alone}")
            lines += early_ends(result)
        else:
            score = shown(result["candidates"][0]["validation"], metric)
            lines.append(f"Validation {metric} after a short training: {score}{unit(metric)}")
        lines += [f"Caution: {caution}" for caution in cautions(result)]
        self.say(*lines, f"Took {duration(result['seconds']['total'])}. Results: {folder}")

    def show_table(self, table: tables.ReportTable) -> None:
        grid = Table(*table.header, box=box.SIMPLE)
        for row in table.rows:
            grid.add_row(*row)
        for column in grid.columns:
            column.overflow = "fold"
        self.say("", table.caption)
        self._console.print(grid)
