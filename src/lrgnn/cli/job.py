"""From Hydra's composed config to a plan."""

import pkgutil
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lrgnn.config.compose import to_config, without_implied
from lrgnn.config.schema import Config
from lrgnn.config.usage import notes_on_unused_keys
from lrgnn.core.errors import UserError
from lrgnn.core.processes import load_libraries
from lrgnn.train.architectures import given_architecture

_IMPORTED = time.time()  # as good as the start of the command

# Each is imported only when it is used, since most of them need torch.
_TRAINING = {"refit": "lrgnn.run.refit.refit", "range": "lrgnn.run.range.find_range"}
_AT_ONCE = {
    "predict": "lrgnn.applied.inputs.predict",
    "explain": "lrgnn.applied.explain.command.explain",
    "export": "lrgnn.predict.export.export",
    "dashboard": "lrgnn.report.wandb_workspace.save_dashboard",
    "report": "lrgnn.run.gather.report_on_input",
    "describe": "lrgnn.run.describe.describe",
}


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from lrgnn.config.messages import explain, show_cause

        if message := explain(error):
            show_cause(error)
            sys.exit(f"Error: {message}")
        raise


def launch(composed: DictConfig) -> None:
    hydra = HydraConfig.get()
    words = list(hydra.overrides.task)
    if hydra.mode != RunMode.MULTIRUN:
        with exit_on_user_error():  # here, or Hydra would add a line of its own
            if any(word.startswith("hydra/launcher=") for word in hydra.overrides.hydra):
                raise UserError("hydra/launcher= takes effect only with -m.")
            if composed.command == "config":
                from lrgnn.cli.show_config import show_config

                show_config(to_config(composed, words), words)
            else:
                start(to_config(composed, words))
        return
    from lrgnn.cli.multirun import launch_job

    launch_job(composed, words)


def start(
    config: Config, name: str | None = None, group: str | None = None, jobs: int | None = None
) -> None:
    """In a sweep it has a `name`, and is one of the `jobs` in that sweep's `group`."""
    command = pkgutil.resolve_name
    if config.command in _AT_ONCE:
        for note in notes_on_unused_keys(config):  # A run that trains keeps them in its report.
            print(f"Note: {note}.")
        command(_AT_ONCE[config.command])(config, *([name] if config.command == "describe" else []))
        return
    given_architecture(config)  # A mistake in it does not wait for the libraries.
    load_libraries()
    from lrgnn.run.prepared import Invocation

    cores, side_by_side = _share_of_cores(jobs)
    number = HydraConfig.get().job.num if side_by_side > 1 else 0
    place = name, group, number, side_by_side > 1
    train = command(_TRAINING.get(config.command, "lrgnn.run.command.train"))
    started = time.time() if group else _IMPORTED  # A sweep's imports are no part of its first job.
    train(config, Invocation(_command_line(), config.cores or cores, *place, started))


def _share_of_cores(jobs: int | None) -> tuple[int, int]:
    """This job's cores, and the number of jobs that run beside each other."""
    from joblib import cpu_count

    hydra, cores = HydraConfig.get(), cpu_count(only_physical_cores=True)
    launcher = hydra.launcher if hydra.mode == RunMode.MULTIRUN else {}
    if "cpus_per_task" in launcher:
        return launcher["cpus_per_task"] or 1, 1
    at_once = launcher.get("n_jobs", 1)
    if at_once < 0:  # as joblib reads it
        at_once = max(1, cpu_count() + 1 + at_once)
    at_once = min(at_once, jobs or at_once)
    return max(1, cores // at_once), at_once


def _command_line() -> str:
    typed = without_implied(HydraConfig.get().overrides.task)
    overrides = [word for word in typed if not word.startswith("out=")]
    program = ["lrgnn"] if Path(sys.argv[0]).stem == "lrgnn" else ["python", "run.py"]
    return shlex.join([*program, *overrides])
