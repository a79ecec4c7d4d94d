"""From Hydra's composed config to a plan."""

import pkgutil
import shlex
import sys
import time
import traceback
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lrgnn.cli.multirun import PARTS_OF_A_RUN
from lrgnn.cli.show_config import show_config
from lrgnn.config.compose import to_config, without_implied
from lrgnn.config.messages import exit_on_user_error, explain, show_cause
from lrgnn.config.schema import Config
from lrgnn.config.usage import notes_on_unused_keys
from lrgnn.core.errors import UserError
from lrgnn.core.processes import load_libraries
from lrgnn.run.sweep import Sweep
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


def launch(composed: DictConfig) -> None:
    hydra = HydraConfig.get()
    words = list(hydra.overrides.task)
    if hydra.mode != RunMode.MULTIRUN:
        with exit_on_user_error():  # here, or Hydra would add a line of its own
            if any(word.startswith("hydra/launcher=") for word in hydra.overrides.hydra):
                raise UserError("hydra/launcher= takes effect only with -m.")
            if composed.command == "config":
                show_config(to_config(composed, words), words)
            else:
                _start(to_config(composed, words))
        return
    if composed.command in PARTS_OF_A_RUN:
        _start(to_config(composed, words))
        return
    sweep = Sweep(Path(hydra.sweep.dir))
    name = sweep.job_name(without_implied(words))
    try:
        _start(to_config(composed, words, str(sweep.job_folder(name))), sweep, name)
    except Exception as error:  # One failed job does not stop the others.
        if not (reason := explain(error)):
            traceback.print_exc()
            reason = f"{type(error).__name__}: {error}"
        else:
            show_cause(error)
        print(f"[{name}] Error: {reason}", file=sys.stderr)
        sweep.record_failure(name, reason)
    else:
        sweep.clear_failure(name)  # of an earlier attempt, or of a second one that was refused


def _start(config: Config, sweep: Sweep | None = None, name: str | None = None) -> None:
    command = pkgutil.resolve_name
    if config.command in _AT_ONCE:
        for note in notes_on_unused_keys(config):  # A run that trains keeps them in its report.
            print(f"Note: {note}.")
        command(_AT_ONCE[config.command])(config, *([name] if config.command == "describe" else []))
        return
    given_architecture(config)  # A mistake in it does not wait for the libraries.
    load_libraries()
    from lrgnn.run.prepared import Invocation

    cores, side_by_side = _share_of_cores(sweep)
    number = HydraConfig.get().job.num if side_by_side > 1 else 0
    place = name, sweep.group if sweep else None, number, side_by_side > 1
    train = command(_TRAINING.get(config.command, "lrgnn.run.command.train"))
    started = time.time() if sweep else _IMPORTED  # A sweep's imports are no part of its first job.
    train(config, Invocation(_command_line(), config.cores or cores, *place, started))


def _share_of_cores(sweep: Sweep | None) -> tuple[int, int]:
    """This job's cores, and the number of jobs that run beside each other."""
    from joblib import cpu_count

    hydra, cores = HydraConfig.get(), cpu_count(only_physical_cores=True)
    launcher = hydra.launcher if hydra.mode == RunMode.MULTIRUN else {}
    if "cpus_per_task" in launcher:
        return launcher["cpus_per_task"] or 1, 1
    jobs = launcher.get("n_jobs", 1)
    jobs = max(1, cpu_count() + 1 + jobs) if jobs < 0 else jobs  # as joblib reads it
    if sweep:
        jobs = min(jobs, len(sweep.jobs))
    return max(1, cores // jobs), jobs


def _command_line() -> str:
    typed = without_implied(HydraConfig.get().overrides.task)
    overrides = [word for word in typed if not word.startswith("out=")]
    program = ["lrgnn"] if Path(sys.argv[0]).stem == "lrgnn" else ["python", "run.py"]
    return shlex.join([*program, *overrides])
