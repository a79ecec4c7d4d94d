"""The saved view "lrgnn" in W&B: a panel for each decision, with a colour for each option."""

import json
import netrc
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from matplotlib import colormaps
from matplotlib.colors import to_hex

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import write_atomically
from lrgnn.core.ownership import Outputs
from lrgnn.report.loggers import alpha_key
from lrgnn.train.learner import make_learner

# W&B's preset chart, its fields, and its title
MOVEMENT = "wandb/bar/v0", {"label": "decision", "value": "moved"}, {"title": "How far each moved"}
_ALPHA = "Alpha of search seed "
_RUNS, _SEEDS, _TRIES = 10, 4, 3  # W&B draws ten runs in a panel.
_DASHES = "solid", "dashed", "dotted", "dotdash", "dotdotdash"
Decisions = Mapping[str, Sequence[str]]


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


def open_decisions(config: Config) -> Decisions:
    """Those that a run with these settings searches."""
    if not config.model.supports.search or config.architecture or config.checkpoint:
        return {}
    learner: Any = make_learner(config.model, config.train)
    decisions = learner.configured_space(config).decisions
    return {each.name: each.options for each in decisions if len(each.options) > 1}


def update_view(config: Config, entity: str, decisions: Decisions, runs: Sequence[str]) -> str:
    """Add these decisions and runs to the project's one view. Returns its URL."""
    from wandb_workspaces.workspaces import Workspace
    from wandb_workspaces.workspaces.errors import ViewSpecConflictError

    for _ in range(_TRIES):
        view = _new_view(config, entity)
        with suppress(ValueError):  # There is none yet.
            view = Workspace.from_url(view.url)
        _add_alpha(view, config, decisions, runs)
        with suppress(ViewSpecConflictError):  # Another job of a sweep has saved it meanwhile.
            return view.save().url
    raise UserError("other runs kept changing the workspace. command=dashboard completes it.")


def save_dashboard(config: Config) -> None:
    decisions = open_decisions(config)
    if config.output:
        _add_alpha(view := _new_view(config, ""), config, decisions, [])
        layout = view._to_model().spec.model_dump(mode="json", by_alias=True, exclude_none=True)
        path = Path(config.output).expanduser()
        with Outputs.of("dashboard", path.parent, config.overwrite).staged() as folder:
            write_atomically(folder / path.name, json.dumps(layout, indent=1))
        print(f"Wrote the layout to {config.output}.")
        return
    if wandb_mode():
        raise UserError(
            "Saving a workspace needs W&B's server: run wandb login, or give output=FILE.json."
        )
    import wandb

    try:
        api, project, runs = wandb.Api(), config.logger.project, []
        entity = str(config.logger.entity or api.settings["entity"] or api.default_entity)
        try:  # Runs that were uploaded later have no colours yet.
            latest = api.runs(f"{entity}/{project}", order="-created_at", per_page=_RUNS)
            runs = [run.id for run in islice(latest, _RUNS)][::-1]
        except ValueError:
            api.create_project(project, entity)
        print(f"Saved the workspace: {update_view(config, entity, decisions, runs)}")
    except Exception as error:  # Its client has no one class of errors.
        raise UserError(f"W&B did not save the workspace: {first_line(error)}") from None


def _new_view(config: Config, entity: str) -> Any:
    import wandb_workspaces.reports.v2 as panels
    from wandb_workspaces.workspaces import Section, Workspace

    def lines(series: str, *names: str) -> Any:
        keys: Any = [f"{series}/{name}" for name in names]
        return panels.LinePlot(title=f"{series}: {', '.join(names)}", x=f"{series}/epoch", y=keys)

    seeds = [f"search_seed{number}" for number in _seeds(config)]
    chart = panels.CustomChart({"summaryTable": {"tableKey": "alpha/movement_table"}}, *MOVEMENT)
    pictures = "alpha/page", "pictures/connections", "pictures/architecture"
    depth, test = map(panels.SummaryMetric, ("depth", "test/mean"))
    sections: dict[str, list[Any]] = {
        "Architecture": [chart, *(panels.MediaBrowser(media_keys=[k]) for k in pictures)],
        "Search": [lines(seed, name) for name in ("entropy", "val/score") for seed in seeds],
        "Results": [
            panels.BarPlot(metrics=["test/mean", "control/mean", "validation/mean"]),
            panels.ScatterPlot(x=depth, y=test),
            lines("evaluate/fold0", "train/loss", "val/loss"),
            panels.WeavePanelSummaryTable(table_name="alpha/table"),
        ],
    }
    view = Workspace(name="lrgnn", entity=entity, project=config.logger.project)
    view.sections = [Section(name=n, panels=each, is_open=True) for n, each in sections.items()]
    view._internal_name = "nw-lrgnn-v"  # the library's only way to give a view a lasting address
    return view


def _seeds(config: Config) -> range:
    return range(min(_SEEDS, config.search.seeds * (1 + (config.protocol.name == "crossfit"))))


def _add_alpha(view: Any, config: Config, decisions: Decisions, runs: Sequence[str]) -> None:
    """Whatever else the view has, the user's own panels among it, stays."""
    from wandb_workspaces.reports.v2 import LinePlot
    from wandb_workspaces.workspaces import Section

    sections = {each.name: each for each in view.sections}
    for seed in _seeds(config) if decisions else ():
        if (name := f"{_ALPHA}{seed}") not in sections:
            sections[name] = Section(name=name, panels=[], is_open=seed == 0)
            view.sections.insert(seed and len(view.sections), sections[name])
        plots = {getattr(each, "title", None): each for each in sections[name].panels}
        for decision, options in decisions.items():
            if decision not in plots:
                plots[decision] = LinePlot(title=decision, x=f"search_seed{seed}/epoch")
                sections[name].panels.append(plots[decision])
            _colour(plots[decision], [alpha_key(seed, decision, o) for o in options], runs)


def _colour(plot: Any, keys: Sequence[str], new_runs: Sequence[str]) -> None:
    """W&B colours by run unless a line has its own colour. Here runs differ in their dashes."""
    plot.y = keys = list(dict.fromkeys([*(getattr(each, "name", each) for each in plot.y), *keys]))
    earlier = (line.partition(":")[0] for line in plot.line_colors or ())
    runs = list(dict.fromkeys([*earlier, *new_runs]))[-_RUNS:]
    colours = dict(zip(keys, cycle(map(to_hex, colormaps["tab10"](range(10)))), strict=False))
    dashes = dict(zip(runs, cycle(_DASHES), strict=False))
    plot.line_colors = {f"{run}:{key}": colours[key] for run in runs for key in keys}
    plot.line_marks = {f"{run}:{key}": dashes[run] for run in runs[1:] for key in keys}
