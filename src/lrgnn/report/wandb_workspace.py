"""Saving a view in W&B, without harm to what its user has made of it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.colors import to_hex
from pydantic import RootModel

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import write_atomically
from lrgnn.core.ownership import Outputs
from lrgnn.report.wandb_layout import Decisions, new_view, open_decisions
from lrgnn.report.wandb_logger import wandb_mode

_RUNS, _TRIES = 10, 3  # W&B draws ten runs in a panel.
_DASHES = "solid", "dashed", "dotted", "dotdash", "dotdotdash"


def update_view(config: Config, entity: str, decisions: Decisions, runs: Sequence[str]) -> str:
    """Make this space's view if there is none, and give these runs colours. Returns its URL.

    A stored view is edited as JSON, since the library's classes drop what they do not know.
    """
    from wandb_workspaces.workspaces import _api
    from wandb_workspaces.workspaces.errors import ViewSpecConflictError

    view = new_view(config, entity, decisions)
    ours = list(map(_lines_of, _panels(_as_json(view))))
    for _ in range(_TRIES):
        try:
            stored = _api.get_view_dict(entity, view.project, view.url.rpartition("nw=")[2])
            spec = json.loads(stored["spec"])
            panels = _panels(spec)
        except Exception as error:
            if type(error) is not ValueError:  # Only that very class means that there is none.
                return f"{view.url} (left as it is, since it cannot be read: {first_line(error)})"
            stored, spec = {}, _as_json(view)
            panels = _panels(spec)
        for panel in panels:
            if _lines_of(panel) in filter(None, ours):
                _colour(panel["config"], runs)
        kept = {"id": stored.get("id", ""), "updated_at": stored.get("updatedAt")}
        kept |= {"display_name": stored.get("displayName", view.name), "spec": RootModel(spec)}
        with suppress(ViewSpecConflictError):  # Another job of a sweep has saved it meanwhile.
            _api.upsert_view2(view._to_model().model_copy(update=kept))
            return view.url
    raise UserError("other runs kept changing the workspace. command=dashboard completes it.")


def save_dashboard(config: Config) -> None:
    decisions = open_decisions(config)
    if config.output:
        layout = _as_json(new_view(config, "", decisions))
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


def _as_json(view: Any) -> dict[str, Any]:
    return view._to_model().spec.model_dump(mode="json", by_alias=True, exclude_none=True)


def _panels(spec: dict[str, Any]) -> list[dict[str, Any]]:
    sections = spec["section"]["panelBankConfig"]["sections"]
    return [panel for section in sections for panel in section.get("panels", ())]


def _lines_of(panel: dict[str, Any]) -> list[str]:
    is_plot = panel.get("viewType") == "Run History Line Plot"
    return panel.get("config", {}).get("metrics", []) if is_plot else []


def _colour(plot: dict[str, Any], new_runs: Sequence[str]) -> None:
    """W&B colours by run unless a line has its own colour. Here runs differ in their dashes."""
    colours, marks = plot.get("overrideColors", {}), plot.get("overrideMarks", {})
    runs = list(dict.fromkeys([*(line.partition(":")[0] for line in colours), *new_runs]))
    palette = cycle(map(to_hex, colormaps["tab10"](range(10))))
    lines = list(zip(plot["metrics"], palette, strict=False))
    plot["overrideColors"], plot["overrideMarks"] = {}, {}
    for run, dash in zip(runs[-_RUNS:], cycle(_DASHES), strict=False):
        for key, colour in lines:
            line, usual = f"{run}:{key}", {"color": colour, "transparentColor": f"{colour}19"}
            plot["overrideColors"][line] = colours.get(line, usual)
            plot["overrideMarks"][line] = marks.get(line, dash)
