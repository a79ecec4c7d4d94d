"""Weights & Biases: a run's scalars, pictures and tables, and the workspace that shows them."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from pytorch_lightning.loggers import Logger

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import read_json, write_atomically
from lrgnn.core.ownership import Outputs
from lrgnn.report.alpha_page import START, read_alpha, trajectories
from lrgnn.report.loggers import LoggedRun
from lrgnn.report.text import agreement, contest, decided, verdict

_CONNECT_SECONDS, _FINISH_SECONDS = 20, 60
_BARS, _MAX_ROWS = 25, 200_000  # W&B refuses a longer table.
# W&B's preset chart, its fields, and its title
MOVEMENT = "wandb/bar/v0", {"label": "decision", "value": "moved"}, {"title": "How far each moved"}


class WandbLogger(Logger):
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
            is_private = config.dataset.is_own and "logger" not in config.typed
            self._run = start("offline" if is_private else wandb_mode(), run.id)
        except (wandb.Error, OSError) as error:
            run.say(f"W&B is logging offline: {first_line(error)}")
            self._run = start("offline", f"{run.id}-offline")  # A failed start keeps its id.
        self._folder = folder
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
        if step > self._held[axis]:
            self._run.log(dict(metrics))

    def search_ended(self, pictures: Mapping[str, bytes]) -> None:
        import wandb

        self._log_pictures(pictures)
        page = wandb.Html((self._folder / "alpha.html").read_text("utf-8"), inject=False)
        table, extra = read_alpha(self._folder), read_json(self._folder / START)
        found = trajectories(table, extra["start"], extra["shared_kinds"])[:_BARS]
        bars = wandb.Table(["decision", "moved"], [[each["name"], each["moved"]] for each in found])
        table = table.query("option != 'off'")
        start = [extra["start"][d][o] for d, o in zip(table.decision, table.option, strict=True)]
        # Of a long search, every few epochs and the last.
        kept = (table.epoch.max() - table.epoch) % (1 + 2 * len(table) // _MAX_ROWS) == 0
        rows = wandb.Table(dataframe=table.assign(start=start)[kept])
        movement = wandb.plot_table(MOVEMENT[0], bars, *MOVEMENT[1:])
        self._run.log({"alpha/movement": movement, "alpha/page": page, "alpha/table": rows})

    def _log_pictures(self, pictures: Mapping[str, bytes]) -> None:
        import wandb

        new = {k: Image.open(io.BytesIO(v)) for k, v in pictures.items() if k not in self._pictured}
        self._run.log({f"pictures/{name}": wandb.Image(image) for name, image in new.items()})
        self._pictured |= set(new)

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        import wandb

        self._log_pictures(pictures)
        words = [*decided(result), *agreement(result), *contest(result), *verdict(result)]
        self._run.summary.update({"search": " ".join(words)})
        if control := result.get("control"):
            self._run.summary.update({f"control/{k}": control[k] for k in ("name", "verdict")})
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


def save_dashboard(config: Config) -> None:
    try:
        import wandb_workspaces.reports.v2 as panels
        from wandb_workspaces import workspaces
    except ImportError:
        raise UserError(
            "command=dashboard needs: pip install '.[dashboard]' in the checkout."
        ) from None
    entity = "" if config.output else _default_entity()
    seeds = [f"search_seed{number}" for number in range(config.search.seeds)]

    def lines(series: str, *names: str) -> Any:
        keys: Any = [f"{series}/{name}" for name in names]
        return panels.LinePlot(title=f"{series}: {', '.join(names)}", x=f"{series}/epoch", y=keys)

    chart = panels.CustomChart({"summaryTable": {"tableKey": "alpha/movement_table"}}, *MOVEMENT)
    pictures = "alpha/page", "pictures/connections", "pictures/architecture"
    sections: dict[str, list[Any]] = {
        "Architecture weights": [chart, *(panels.MediaBrowser(media_keys=[k]) for k in pictures)],
        "Search": [lines(seed, name) for name in ("entropy", "val/score") for seed in seeds],
        "Results": [
            panels.BarPlot(metrics=["test/mean", "validation/mean"]),
            panels.ScatterPlot(
                x=panels.SummaryMetric("depth"), y=panels.SummaryMetric("test/mean")
            ),
            lines("evaluate/fold0", "train/loss", "val/loss"),
            panels.WeavePanelSummaryTable(table_name="alpha/table"),
        ],
    }
    workspace = workspaces.Workspace(
        name="lrgnn",
        entity=config.logger.entity or entity,
        project=config.logger.project,
        sections=[
            workspaces.Section(name=n, panels=each, is_open=True) for n, each in sections.items()
        ],
    )
    if config.output:
        layout = workspace._to_model().spec.model_dump(
            mode="json", by_alias=True, exclude_none=True
        )
        path = Path(config.output).expanduser()
        with Outputs.of("dashboard", path.parent, config.overwrite).staged() as folder:
            write_atomically(folder / path.name, json.dumps(layout, indent=1))
        print(f"Wrote the layout to {config.output}.")
        return
    try:
        print(f"Saved the workspace: {workspace.save().url}")
    except Exception as error:  # Its client has no one class of errors.
        raise UserError(f"W&B did not save the workspace: {first_line(error)}") from None


def _default_entity() -> str:
    import wandb

    if wandb_mode() == "offline" or os.environ.get("WANDB_MODE") in ("offline", "disabled"):
        raise UserError(
            "Saving a workspace needs W&B's server: run wandb login, or give output=FILE.json."
        )
    try:
        return str(wandb.Api().default_entity)
    except wandb.Error as error:
        raise UserError(f"W&B cannot be reached: {first_line(error)}") from None
