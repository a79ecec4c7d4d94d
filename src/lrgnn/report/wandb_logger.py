"""Weights & Biases: a run's scalars, pictures and tables."""

import io
import netrc
import os
import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlparse

import pandas as pd
from PIL import Image
from pytorch_lightning.loggers import Logger

from lrgnn.core.errors import first_line
from lrgnn.core.files import read_json
from lrgnn.core.space import Weights
from lrgnn.report.alpha_matrix import draw_matrix, side_by_side
from lrgnn.report.alpha_page import START, read_alpha
from lrgnn.report.loggers import HEADLINES, SEARCH_AXIS, LoggedRun
from lrgnn.report.text import agreement, contest, decided, learned_nothing, verdict
from lrgnn.report.wandb_history import History
from lrgnn.train.learner import Row

MATRIX, SEEDS = "pictures/alpha_of_seed{}", "pictures/seeds"
_CONNECT_SECONDS, _FINISH_SECONDS = 20, 60
_MAX_ROWS = 200_000  # W&B refuses a longer table.


def wandb_mode(is_private: bool = False) -> str | None:
    """Offline unless there are credentials, so that W&B never prompts. None leaves it to W&B."""
    from wandb import Settings

    folder = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb")
    settings = Settings(settings_system=os.path.expanduser(folder / "settings"))  # noqa: PTH111
    settings.update_from_system_settings()  # where `wandb login --host` keeps the server
    settings.update_from_env_vars(dict(os.environ))
    if settings.mode in ("offline", "dryrun", "disabled"):
        return "disabled" if settings.mode == "disabled" else "offline"
    credentials: object = settings.api_key or settings.identity_token_file
    with suppress(OSError, netrc.NetrcParseError):
        logins = netrc.netrc(os.path.expanduser(os.environ.get("NETRC") or "~/.netrc"))  # noqa: PTH111
        credentials = credentials or logins.hosts.get(urlparse(settings.base_url).netloc)
    return None if credentials and not is_private else "offline"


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
        self._defined, self._is_uploaded = set[str](), False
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

    def log_alpha(self, metrics: Row, step: int, seed: int, weights: Weights) -> None:
        """As `log_metrics`, with a picture of the weights in the same step."""
        self._calls.put(partial(self._log_epoch, metrics, step, seed=seed, weights=weights))

    def search_ended(self, final_weights: Sequence[Weights], pictures: Mapping[str, bytes]) -> None:
        def seeds() -> object:
            drawn = [draw_matrix(w, f"Seed {seed}") for seed, w in enumerate(final_weights) if w]
            return self._wandb.Image(side_by_side(drawn))

        page = (self._folder / "alpha.html").read_text("utf-8")
        self._later(SEEDS, seeds)
        self._log_pictures(pictures)
        self._later("alpha/page", partial(self._wandb.Html, page, inject=False))

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        words = [*decided(result), *agreement(result), *contest(result), *verdict(result)]
        warning = learned_nothing(result)
        summary = {"search": " ".join(warning + words)}
        if warning:  # The notes stand at the top of a run's page.
            self._calls.put(lambda: setattr(self._run, "notes", " ".join(warning)))
        if control := result.get("control"):
            summary |= {f"control/{key}": control[key] for key in ("name", "verdict")}
        self._calls.put(lambda: self._run.summary.update(summary))
        self._log_pictures(pictures)
        # Tables go last: each waits for the server, and nothing after it would be kept meanwhile.
        if (self._folder / START).exists():
            self._later("alpha/table", self._alpha_table)
        tables = {"candidates": result["candidates"], "trials": result["trials"]}
        if "test" in result:
            tables["folds"] = {part: result[part]["folds"] for part in ("validation", "test")}
        for name in filter(tables.get, tables):
            rows = pd.DataFrame(tables[name])
            self._later(f"tables/{name}", partial(self._wandb.Table, dataframe=rows))

    def finalize(self, status: str) -> None:
        self._calls.put(partial(self._finish, status))
        self._calls.put(None)
        self._thread.join(_FINISH_SECONDS + 5)
        if not self._is_uploaded and any(self._folder.glob("wandb/run-*")):
            # Under its own id, the rows that the server has already would be added again.
            options = f"--include-online --id {self._logged.id}-whole"
            self._logged.say(
                "W&B has not received all of this run. To upload a whole copy of it: "
                f"{self._sync('run')} {options}"
            )

    def _finish(self, status: str) -> None:
        with suppress(TimeoutError):
            self._run.finish(exit_code=int(status != "success"))
            self._is_uploaded = True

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
        self._history = History(self._folder)
        held = self._run.step
        if self._run.offline:
            held = self._history.steps_held_offline(Path(self._run.dir).parent)
        self._skipped = max(0, held - len(self._history.earlier))  # if the history was deleted
        for step, row in enumerate(self._history.earlier[held:], start=held):
            if "scalars" in row:
                self._send_epoch(row, step)
        if self._run.offline:
            why = " with your own data, unless you add logger=wandb" if is_private else ""
            say(f"W&B is offline{why}. To upload this run: {self._sync('offline-run')}")
        elif not self._run.disabled:
            from lrgnn.report.wandb_layout import open_decisions
            from lrgnn.report.wandb_workspace import update_view

            say(f"W&B: {self._run.url}")
            if decisions := open_decisions(config, self._logged.example):
                view = update_view(config, self._run.entity, decisions, [self._run.id])
                say(f"Alpha in W&B: {view}")

    def _init(self, mode: Any, run_id: str) -> Any:
        run, config = self._logged, self._logged.config
        waits: Any = {"init_timeout": _CONNECT_SECONDS, "finish_timeout": _FINISH_SECONDS}
        waits["finish_timeout_raises"] = True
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

    def _log_epoch(self, scalars: Row, epoch: int, **picture: Any) -> None:
        row: dict[str, Any] = {"axis": next(iter(scalars)), "epoch": epoch, "scalars": scalars}
        row |= picture
        if not self._history.has(row["axis"], row["epoch"]):
            self._send_epoch(row, self._history.add(row))

    def _send_epoch(self, row: Mapping[str, Any], step: int) -> None:
        if row["axis"] not in self._defined:
            self._define_series(row["axis"])
        content = dict(row["scalars"])
        if "weights" in row:
            matrix = draw_matrix(row["weights"], f"Seed {row['seed']}, epoch {row['epoch']}")
            content[MATRIX.format(row["seed"])] = self._wandb.Image(matrix)
        self._send(content, step)

    def _send(self, content: dict[str, Any], step: int) -> None:
        self._run.log(content, step=step + self._skipped, commit=True)

    def _define_series(self, axis: str) -> None:
        """Every key stays available, but only a few get automatic panels."""
        define, series = self._run.define_metric, axis.removesuffix("epoch")
        self._defined.add(axis)
        define(axis, hidden=True)
        define(f"{series}*", step_metric=axis, hidden=series != "evaluate/fold0/")
        if series.startswith("search_seed"):
            seed = series.removeprefix("search_seed").removesuffix("/")
            define(SEARCH_AXIS, hidden=True)
            define(f"alpha_seed{seed}_*", step_metric=axis, hidden=True)
            for name in HEADLINES.values():
                define(name.format(seed), step_metric=axis)

    def _later(self, key: str, make: Callable[[], object]) -> None:
        """Each attempt makes these anew, so the history keeps only their steps."""
        self._calls.put(
            lambda: self._send({key: make()}, self._history.add({"axis": "", "epoch": 0}))
        )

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
