"""What goes to Weights & Biases."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from requests.utils import get_netrc_auth

from lrgnn.config import Config
from lrgnn.errors import first_line
from lrgnn.reporting.outcome import Outcome
from lrgnn.search.history import Epoch
from lrgnn.space import Decision

_CONNECT_SECONDS = 20


class Tracker:
    """With no run, as for logger=none, it logs nothing."""

    def __init__(self, decisions: Sequence[Decision] = (), run: Any = None) -> None:
        self._decisions, self._run = decisions, run
        self._logged: dict[int, int] = {}  # search seed -> epochs

    def log_search(self, seed: int, history: Sequence[Epoch]) -> None:
        """Log the epochs of `history` that the run does not have yet."""
        if self._run is None:
            return
        axis = f"search_seed{seed}/epoch"
        if seed not in self._logged:
            # Seeds run side by side, so each has an axis of its own.
            self._run.define_metric(axis, hidden=True)
            for panels in f"search_seed{seed}/*", f"alpha_seed{seed}_*":
                self._run.define_metric(panels, step_metric=axis)
            self._logged[seed] = self._run.summary.get(axis, 0)
        for index in range(self._logged[seed], len(history)):
            epoch = history[index]
            metrics = {f"search_seed{seed}/{name}": value for name, value in epoch.metrics.items()}
            alpha = {
                f"alpha_seed{seed}_{d.kind}/{d.name}_{option}": epoch.weights[d.name][option]
                for d in self._decisions
                for option in d.options
                if len(d.options) > 1 and epoch.weights
            }
            self._run.log({axis: index + 1} | metrics | alpha)
            self._logged[seed] = index + 1

    def log_outcome(self, outcome: Outcome, pictures: Mapping[str, bytes]) -> None:
        if self._run is None:
            return
        import wandb

        result = outcome.result()
        media: dict[str, Any] = {
            f"pictures/{name}": wandb.Image(Image.open(io.BytesIO(png)))
            for name, png in pictures.items()
        }
        tables = {"candidates": result["candidates"], "trials": result["trials"]}
        summary = {"depth": result["depth"], "seconds": result["seconds"]["total"]}
        if outcome.folds:
            tables["folds"] = {part: result[part]["folds"] for part in ("validation", "test")}
            for part in "validation", "test":
                summary |= {f"{part}/{name}": result[part][name] for name in ("mean", "std")}
        for name, rows in tables.items():
            if rows:
                media[f"tables/{name}"] = wandb.Table(dataframe=pd.DataFrame(rows))
        self._run.log(media)
        self._run.summary.update(summary)


@contextmanager
def tracking(
    config: Config,
    decisions: Sequence[Decision],
    folder: Path,
    run_id: str,
    name: str,
    group: str | None,
) -> Iterator[Tracker]:
    """The run's id is kept in its folder, so a resumed run continues the same W&B run."""
    if config.logger.name == "none":
        yield Tracker()
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb  # not at the top: it takes a second

    def start(mode: Any) -> Any:
        return wandb.init(
            project=config.logger.project,
            entity=config.logger.entity,
            id=run_id,
            resume="allow",
            name=name,
            group=group,
            job_type=config.command,
            dir=folder,
            config=config.decisive(),
            mode=mode,
            reinit="create_new",
            settings=wandb.Settings(silent=True, console="off", init_timeout=_CONNECT_SECONDS),
        )

    try:
        run = start(wandb_mode())
    except wandb.Error as error:
        print(f"W&B is logging offline: {first_line(error)}")
        run = start("offline")
    try:
        yield Tracker(decisions, run)
    except BaseException:
        with suppress(Exception):  # The signal or the full disk may have hit W&B too.
            run.finish(exit_code=1)
        raise
    run.finish()


def wandb_mode() -> str | None:
    """Offline unless there are credentials, so that W&B never prompts. None leaves it to W&B."""
    if os.environ.get("WANDB_MODE", "online") != "online":
        return None
    server = os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
    given = os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE")
    return None if given or get_netrc_auth(server) else "offline"
