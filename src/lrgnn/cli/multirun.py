"""Hydra's multirun as a sweep that is recorded at its start and reported at its end."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from lrgnn.cli.messages import exit_on_user_error, explain
from lrgnn.errors import UserError, first_line
from lrgnn.processes import tie_workers_to_this_process
from lrgnn.workflows.sweep import Sweep

# Under -m these jobs are parts of the one run in out=, and not runs of a sweep.
PARTS_OF_A_RUN = "tune", "evaluate"


class SweepOpener(Callback):
    # Hydra calls no hook after a failure, so `main` closes the sweep through this.
    closing = ExitStack()

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        with exit_on_user_error():  # Hydra would turn an exception into a warning and go on.
            tie_workers_to_this_process()
            if config.command == "report":
                raise UserError("command=report gathers a whole folder; leave out -m.")
            parts = config.command in PARTS_OF_A_RUN
            self.closing.enter_context(_launching() if parts else _sweeping(config))


@contextmanager
def _launching() -> Iterator[None]:
    """A job that is killed or cancelled takes its launcher down."""
    try:
        yield
    except Exception as error:
        if explain(error):
            raise
        raise _LauncherStopped(
            f"The launcher stopped: {first_line(error)}\nOn a cluster, other jobs may still run."
        ) from None


class _LauncherStopped(UserError):
    pass


@contextmanager
def _sweeping(config: DictConfig) -> Iterator[None]:
    preset = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    words = [*preset, *config.hydra.overrides.task]
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    overrides = {override.get_key_element(): override for override in parser.parse_overrides(words)}
    keys = [key for key, override in overrides.items() if override.is_sweep_override()]
    if "out" in keys:
        raise UserError("A sweep has one out=; each job gets a folder inside it.")
    values = [
        [f"{key}={value}" for value in override.sweep_string_iterator()]
        if key in keys
        else [f"{key}={override.get_value_element_as_str()}"]
        for key, override in overrides.items()
    ]
    from lrgnn.workflows.report import refuse_foreign_report, report

    sweep = Sweep(Path(config.hydra.sweep.dir))
    refuse_foreign_report(sweep.folder)
    with sweep.opened(keys, list(product(*values))):
        print(f"Sweep of {len(sweep.jobs)} jobs in {sweep.folder}", flush=True)
        try:
            with _launching():
                yield
        except _LauncherStopped as error:  # The jobs that did finish still count.
            print(error, file=sys.stderr)
        report(sweep.folder, sweep.folder)
        if problems := sweep.problems():
            raise UserError(
                f"{len(problems)} of {len(sweep.jobs)} jobs did not finish: {'; '.join(problems)}. "
                f"Run again with out={sweep.folder} to complete them."
            )
