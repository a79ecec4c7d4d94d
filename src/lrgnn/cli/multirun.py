"""Hydra's multirun as a sweep that is recorded at its start and reported at its end."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from lrgnn.cli.messages import exit_on_user_error, explain
from lrgnn.errors import UserError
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
            if config.command not in PARTS_OF_A_RUN:
                self.closing.enter_context(_sweeping(config))


@contextmanager
def _sweeping(config: DictConfig) -> Iterator[None]:
    preset = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    values = {}
    for override in OverridesParser.create().parse_overrides(
        [*preset, *config.hydra.overrides.task]
    ):
        key = override.get_key_element()
        values.pop(key, None)
        if override.is_sweep_override():
            values[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
    if "out" in values:
        raise UserError("A sweep has one out=; each job gets a folder inside it.")

    sweep = Sweep(Path(config.hydra.sweep.dir))
    with sweep.opened(list(values), list(product(*values.values()))):
        print(f"Sweep of {len(sweep.jobs)} jobs in {sweep.folder}", flush=True)
        try:
            yield
        except Exception as error:
            if explain(error):
                raise
            # A job that is killed or cancelled takes its launcher down. The rest still count.
            print(f"The launcher stopped: {str(error).splitlines()[0]}", file=sys.stderr)
        from lrgnn.workflows.report import report

        report(sweep.folder, sweep.folder)
        if problems := sweep.problems():
            raise UserError(
                f"{len(problems)} of {len(sweep.jobs)} jobs have no result: {'; '.join(problems)}. "
                f"Run again with out={sweep.folder} to complete them."
            )
