"""Weights & Biases: the scalars of every logger, and the pictures and tables too."""

import io
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from pytorch_lightning.loggers import Logger

from lrgnn.core.errors import first_line
from lrgnn.core.space import Weights
from lrgnn.report.listener import Listener
from lrgnn.report.loggers import LoggedRun
from lrgnn.report.text import contest, decided
from lrgnn.report.wandb_alpha import AlphaPanels

_CONNECT_SECONDS, _FINISH_SECONDS, _CHART_SECONDS = 20, 60, 15


class WandbLogger(Logger, Listener):
    """Unlike Lightning's, it gives each fit an axis of its own, since fits run side by side."""

    name, version = "wandb", 0

    def __init__(self, run: LoggedRun) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        folder, config = Path(run.config.out), run.config
        if not os.access(Path.home(), os.W_OK):
            for kind in "CACHE", "DATA":
                os.environ.setdefault(f"WANDB_{kind}_DIR", str(folder.resolve() / "wandb"))
        import wandb  # not at the top: it takes a second

        def start(mode: Any, run_id: str) -> Any:
            waits = {"init_timeout": _CONNECT_SECONDS, "finish_timeout": _FINISH_SECONDS}
            return wandb.init(
                project=config.logger.project,
                entity=config.logger.entity,
                id=run_id,
                resume="allow",
                name=run.name,
                group=run.group,
                job_type=config.command,
                dir=folder,
                config=config.decisive(),
                mode=mode,
                reinit="create_new",
                settings=wandb.Settings(silent=True, console="off", **waits),  # type: ignore[arg-type]
            )

        try:
            self._run = start(wandb_mode(), run.id)
        except (wandb.Error, OSError) as error:
            run.say(f"W&B is logging offline: {first_line(error)}")
            self._run = start("offline", f"{run.id}-offline")  # A failed start keeps its id.
        self._folder, self._alpha, self._charted = folder, AlphaPanels({}, ()), 0.0
        self._pictured: set[str] = set()
        self._held: dict[str, int] = {}  # axis -> the epochs that an earlier attempt sent

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They went with the start of the run."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if not step:
            self._run.summary.update(dict(metrics))
            return
        axis = next(iter(metrics))
        if axis not in self._held:
            self._run.define_metric(axis, hidden=True)
            series = axis.removesuffix("epoch")
            # The weights of an evolution come later than its first rows.
            alpha = [series.replace("search_", "alpha_")[:-1] + "_"] if "search_" in series else []
            # Every key stays available, but only these get panels of their own.
            is_shown = series.startswith(("search_seed", "evaluate/fold0/"))
            for panels in series, *alpha:
                self._run.define_metric(
                    f"{panels}*", step_metric=axis, hidden=panels != series or not is_shown
                )
            self._held[axis] = self._run.summary.get(axis, 0)
        moved = self._alpha.add(metrics)
        if step > self._held[axis]:
            self._run.log({**metrics, **moved})
        if self._alpha.is_stale and time.monotonic() - self._charted > _CHART_SECONDS:
            self._run.log(self._alpha.charts())
            self._charted = time.monotonic()

    def search_began(self, start: Weights, shared_kinds: Sequence[str]) -> None:
        self._alpha = AlphaPanels(start, shared_kinds)

    def pictured(self, pictures: Mapping[str, bytes]) -> None:
        import wandb

        new = {k: Image.open(io.BytesIO(v)) for k, v in pictures.items() if k not in self._pictured}
        self._run.log({f"pictures/{name}": wandb.Image(image) for name, image in new.items()})
        self._pictured |= set(new)
        if "alpha" in new:  # The search is over.
            page = wandb.Html((self._folder / "alpha.html").read_text("utf-8"), inject=False)
            table = wandb.Table(dataframe=self._alpha.table())
            self._run.log({**self._alpha.charts(), "alpha/page": page, "alpha/table": table})

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        import wandb

        self.pictured(pictures)
        self._run.summary.update({"search": " ".join([*decided(result), *contest(result)])})
        tables = {"candidates": result["candidates"], "trials": result["trials"]}
        if "test" in result:
            tables["folds"] = {part: result[part]["folds"] for part in ("validation", "test")}
        self._run.log(
            {f"tables/{k}": wandb.Table(dataframe=pd.DataFrame(v)) for k, v in tables.items() if v}
        )

    def finalize(self, status: str) -> None:
        self._run.finish(exit_code=int(status != "success"))


def wandb_mode() -> str | None:
    """Offline unless there are credentials, so that W&B never prompts. None leaves it to W&B."""
    from wandb import Settings
    from wandb.sdk.lib.wbauth import read_netrc_auth

    folder = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb")
    settings = Settings(settings_system=os.path.expanduser(folder / "settings"))  # noqa: PTH111
    settings.update_from_system_settings()  # where `wandb login --host` keeps the server
    settings.update_from_env_vars(dict(os.environ))
    if settings.mode != "online" or settings.api_key or settings.identity_token_file:
        return None
    return None if read_netrc_auth(host=settings.base_url) else "offline"
