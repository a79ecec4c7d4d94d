"""command=dashboard: a saved W&B workspace with the few panels that matter."""

import json
import os
from pathlib import Path
from typing import Any

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import write_atomically
from lrgnn.report.wandb_logger import MOVEMENT, wandb_mode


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
        write_atomically(Path(config.output).expanduser(), json.dumps(layout, indent=1))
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
