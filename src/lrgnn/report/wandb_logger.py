"""Weights & Biases: a run's scalars, pictures and tables."""

import io
import os
import shlex
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import pandas as pd
from PIL import Image
from pytorch_lightning.loggers import Logger

from lrgnn.core.errors import first_line
from lrgnn.core.files import append_line, read_json, read_lines
from lrgnn.report.alpha_page import START, read_alpha, trajectories
from lrgnn.report.loggers import LoggedRun
from lrgnn.report.text import agreement, contest, decided, learned_nothing, verdict
from lrgnn.report.wandb_workspace import MOVEMENT, open_decisions, update_view, wandb_mode

_CONNECT_SECONDS, _FINISH_SECONDS = 20, 60
_BARS, _MAX_ROWS = 25, 200_000  # W&B refuses a longer table.
_SENT = Path("state", "wandb.log")  # a line for each row of the history


class WandbLogger(Logger):
    """Unlike Lightning's, it gives each fit an axis of its own, since fits run side by side.

    Every call to W&B is made in turn on a thread of its own, so training never waits for one.
    """

    name, version = "wandb", 0

    def __init__(self, run: LoggedRun) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        self._logged, self._folder = run, Path(run.config.out)
        if not os.access(Path.home(), os.W_OK):
            for kind in "CACHE", "DATA":
                os.environ.setdefault(f"WANDB_{kind}_DIR", str(self._folder.resolve() / "wandb"))
        import wandb  # not at the top: it takes a second

        self._wandb, self._pictured, self._has_failed = wandb, set[str](), False
        self._held: dict[str, int] = {}  # axis -> the epochs that an earlier attempt sent
        self._calls: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._calls.put(self._start)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They went with the start of the run."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if step:
            self._calls.put(partial(self._log_epoch, dict(metrics), step))
        else:
            self._calls.put(lambda: self._run.summary.update(dict(metrics)))

    def search_ended(self, pictures: Mapping[str, bytes]) -> None:
        page = (self._folder / "alpha.html").read_text("utf-8")
        self._log_pictures(pictures)
        self._later("alpha/page", partial(self._wandb.Html, page, inject=False))
        self._later("alpha/table", self._alpha_table)
        self._later("alpha/movement", self._movement)

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        words = [*decided(result), *agreement(result), *contest(result), *verdict(result)]
        summary = {"search": " ".join(learned_nothing(result) + words)}
        if warning := " ".join(
            learned_nothing(result)
        ):  # The notes stand at the top of a run's page.
            self._calls.put(lambda: setattr(self._run, "notes", warning))
        if control := result.get("control"):
            summary |= {f"control/{key}": control[key] for key in ("name", "verdict")}
        self._calls.put(lambda: self._run.summary.update(summary))
        self._log_pictures(pictures)
        tables = {"candidates": result["candidates"], "trials": result["trials"]}
        if "test" in result:
            tables["folds"] = {part: result[part]["folds"] for part in ("validation", "test")}
        for name in filter(tables.get, tables):
            rows = pd.DataFrame(tables[name])
            self._later(f"tables/{name}", partial(self._wandb.Table, dataframe=rows))

    def finalize(self, status: str) -> None:
        self._calls.put(lambda: self._run.finish(exit_code=int(status != "success")))
        self._calls.put(None)
        self._thread.join(_FINISH_SECONDS + 5)
        if self._thread.is_alive():
            self._logged.say(f"W&B does not answer. To upload the rest: {self._sync('run')}")

    def _work(self) -> None:
        for call in iter(self._calls.get, None):
            try:
                call()
            except Exception as error:  # Only what this call was to log is lost.
                if not self._has_failed:
                    reason = first_line(error)
                    self._logged.say(f"Note: logger=wandb failed, and the run goes on: {reason}")
                self._has_failed = True

    def _start(self) -> None:
        config, say = self._logged.config, self._logged.say
        is_private = config.dataset.is_own and "logger" not in config.typed
        try:
            self._run = self._init(wandb_mode(is_private), self._logged.id)
        except (self._wandb.Error, OSError) as error:
            say(f"W&B cannot be reached: {first_line(error)}")
            self._run = self._init("offline", f"{self._logged.id}-offline")  # That id is spent.
        sent = read_lines(self._folder / _SENT)
        self._sent, self._step = {row["axis"]: row["epoch"] for row in sent}, len(sent)
        self._step = max(self._step, self._run.step)
        if self._run.offline:
            why = " with your own data, unless you add logger=wandb" if is_private else ""
            say(f"W&B is offline{why}. To upload this run: {self._sync('offline-run')}")
        elif not self._run.disabled:
            say(f"W&B: {self._run.url}")
            if decisions := open_decisions(config):
                view = update_view(config, self._run.entity, decisions, [self._run.id])
                say(f"Alpha in W&B: {view}")

    def _init(self, mode: Any, run_id: str) -> Any:
        run, config = self._logged, self._logged.config
        waits: Any = {"init_timeout": _CONNECT_SECONDS, "finish_timeout": _FINISH_SECONDS}
        return self._wandb.init(
            project=config.logger.project,
            entity=config.logger.entity,
            id=run_id,
            resume="allow",
            name=run.name,
            group=run.group,
            job_type=config.command,
            dir=self._folder,
            config=config.decisive() | {"label": config.label},
            mode=mode,
            reinit="create_new",
            settings=self._wandb.Settings(silent=True, console="off", **waits),
        )

    def _sync(self, kind: str) -> str:
        return f"wandb sync {shlex.quote(str(self._folder / 'wandb'))}/{kind}-*"

    def _log(self, row: dict[str, Any], axis: str = "", epoch: int = 0) -> None:
        """The steps go on through the attempts, whose offline parts then join into one history."""
        self._run.log(row, step=self._step, commit=True)
        self._step += 1
        append_line(self._folder / _SENT, {"axis": axis, "epoch": epoch})

    def _log_epoch(self, metrics: dict[str, float], epoch: int) -> None:
        axis = next(iter(metrics))
        if axis not in self._held:
            self._run.define_metric(axis, hidden=True)
            series = axis.removesuffix("epoch")
            # Every key stays available, but only these get automatic panels.
            is_shown = series.startswith(("search_seed", "evaluate/fold0/"))
            self._run.define_metric(f"{series}*", step_metric=axis, hidden=not is_shown)
            if series.startswith("search_seed"):
                alpha = series.replace("search_", "alpha_").replace("/", "_*")
                self._run.define_metric(alpha, step_metric=axis, hidden=True)
            self._held[axis] = max(self._sent.get(axis, 0), self._run.summary.get(axis, 0))
        if epoch > self._held[axis]:
            self._log(metrics, axis, epoch)

    def _later(self, key: str, make: Callable[[], object]) -> None:
        self._calls.put(lambda: self._log({key: make()}))

    def _log_pictures(self, pictures: Mapping[str, bytes]) -> None:
        for name in sorted(pictures.keys() - self._pictured):
            image = Image.open(io.BytesIO(pictures[name]))
            self._later(f"pictures/{name}", partial(self._wandb.Image, image))
        self._pictured |= pictures.keys()

    def _alpha_table(self) -> object:
        table, extra = read_alpha(self._folder), read_json(self._folder / START)
        table = table[table.option != "off"]
        start = [extra["start"][d][o] for d, o in zip(table.decision, table.option, strict=True)]
        # Of a long search, every few epochs and the last.
        kept = (table.epoch.max() - table.epoch) % (1 + 2 * len(table) // _MAX_ROWS) == 0
        return self._wandb.Table(dataframe=table.assign(start=start)[kept])

    def _movement(self) -> object:
        extra = read_json(self._folder / START)
        found = trajectories(read_alpha(self._folder), extra["start"], extra["shared_kinds"])
        rows = [[each["name"], each["moved"]] for each in found[:_BARS]]
        bars = self._wandb.Table(["decision", "moved"], rows)
        return self._wandb.plot_table(MOVEMENT[0], bars, *MOVEMENT[1:])
