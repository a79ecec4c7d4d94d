"""From Hydra's composed config to a workflow."""

import shlex
import sys
import traceback
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from lrgnn.cli.messages import exit_on_user_error, explain
from lrgnn.cli.multirun import PARTS_OF_A_RUN
from lrgnn.config import Config, parse_config
from lrgnn.errors import UserError
from lrgnn.models.architectures import given_architecture
from lrgnn.processes import load_libraries
from lrgnn.workflows.request import Request
from lrgnn.workflows.sweep import Sweep


def run_folder(out: object) -> str:
    if out is None:
        return f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    return str(Path(str(out)).expanduser())


def to_config(composed: DictConfig, out: str | None = None) -> Config:
    values = cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
    for group in "merge", "readout", "aggregator":
        # Each option's file switches it on, so that Hydra can join any list of them.
        values[group] = [name for name, chosen in values.get(group, {}).items() if chosen]
    if values["command"] == "report" and values["out"] is None:
        values["out"] = values["input"]
    return parse_config(values | {"out": out or run_folder(values["out"])})


def launch(composed: DictConfig) -> None:
    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN:
        with exit_on_user_error():  # here, or Hydra would add a line of its own
            if any(word.startswith("hydra/launcher=") for word in hydra.overrides.hydra):
                raise UserError("hydra/launcher= takes effect only with -m.")
            _start(to_config(composed))
        return
    if composed.command in PARTS_OF_A_RUN:
        _start(to_config(composed))
        return
    sweep = Sweep(Path(hydra.sweep.dir))
    name = sweep.job_name(hydra.overrides.task)
    try:
        _start(to_config(composed, str(sweep.job_folder(name))), sweep, name)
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
        from lrgnn.workflows.predict import predict

        predict(config)
        return
    if config.input:
        from lrgnn.workflows.report import report

        report(Path(config.input).expanduser(), Path(config.out))
        return
    if config.command == "describe":
        from lrgnn.workflows.describe import describe

        describe(config, name)
        return
    given = given_architecture(config)
    load_libraries()
    from lrgnn.workflows.run import run

    cores, side_by_side = _share_of_cores(sweep)
    request = Request(
        config,
        _command_line(),
        config.cores or cores,
        name,
        sweep.group if sweep else None,
        shares_terminal=side_by_side > 1,
    )
    run(request, given)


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
