"""From Hydra's composed config to a plan."""

import shlex
import sys
import time
import traceback
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lrgnn.cli.multirun import PARTS_OF_A_RUN
from lrgnn.compose import to_config
from lrgnn.compose.messages import exit_on_user_error, explain
from lrgnn.core.errors import UserError
from lrgnn.core.processes import load_libraries
from lrgnn.learners.architectures import given_architecture
from lrgnn.options.config import Config
from lrgnn.plans.request import Request
from lrgnn.plans.sweep import Sweep


def launch(composed: DictConfig) -> None:
    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN:
        with exit_on_user_error():  # here, or Hydra would add a line of its own
            if any(word.startswith("hydra/launcher=") for word in hydra.overrides.hydra):
                raise UserError("hydra/launcher= takes effect only with -m.")
            _start(to_config(composed, hydra.overrides.task))
        return
    if composed.command in PARTS_OF_A_RUN:
        _start(to_config(composed, hydra.overrides.task))
        return
    sweep = Sweep(Path(hydra.sweep.dir))
    name = sweep.job_name(hydra.overrides.task)
    try:
        _start(to_config(composed, hydra.overrides.task, str(sweep.job_folder(name))), sweep, name)
    except Exception as error:  # One failed job does not stop the others.
        if not (reason := explain(error)):
            traceback.print_exc()
            reason = f"{type(error).__name__}: {error}"
        print(f"[{name}] Error: {reason}", file=sys.stderr)
        sweep.record_failure(name, reason)
    else:
        sweep.clear_failure(name)  # of an earlier attempt, or of a second one that was refused


def _start(config: Config, sweep: Sweep | None = None, name: str | None = None) -> None:
    if config.command == "predict":
        from lrgnn.plans.predict import predict

        predict(config)
        return
    if config.command == "explain":
        from lrgnn.plans.explain import explain as explain_predictions

        explain_predictions(config)
        return
    if config.input:
        from lrgnn.plans.report import report

        report(Path(config.input).expanduser(), Path(config.out))
        return
    if config.command == "describe":
        from lrgnn.plans.describe import describe

        describe(config, name)
        return
    started = time.time()
    given_architecture(config)  # A mistake in it does not wait for the libraries.
    load_libraries()
    from lrgnn.plans.refit import refit
    from lrgnn.plans.run import run

    cores, side_by_side = _share_of_cores(sweep)
    request = Request(
        config,
        _command_line(),
        config.cores or cores,
        name,
        sweep.group if sweep else None,
        shares_terminal=side_by_side > 1,
        started=started,
    )
    (refit if config.command == "refit" else run)(request)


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
    overrides = [word for word in HydraConfig.get().overrides.task if not word.startswith("out=")]
    program = ["lrgnn"] if Path(sys.argv[0]).stem == "lrgnn" else ["python", "run.py"]
    return shlex.join([*program, *overrides])
