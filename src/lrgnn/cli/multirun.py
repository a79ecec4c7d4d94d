"""Hydra's multirun as a sweep that is recorded at its start and reported at its end."""

import sys
import traceback
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.sweeper import Sweeper
from omegaconf import DictConfig

from lrgnn.cli.job import start
from lrgnn.config.compose import to_config, with_implied, without_implied
from lrgnn.config.messages import explain, show_cause
from lrgnn.core.errors import UserError, counted, first_line
from lrgnn.core.files import RUN_RECORD
from lrgnn.core.processes import tied_workers
from lrgnn.run.sweep import Sweep

# Under -m these jobs are parts of the one run in out=, and not runs of a sweep.
PARTS_OF_A_RUN = "tune", "evaluate"
Job = tuple[str, ...]


def run_sweep(sweeper: Sweeper, grids: Sequence[Sequence[str]], typed: Sequence[str]) -> None:
    config = sweeper.config
    assert config is not None and sweeper.hydra_context is not None
    if config.command in ("report", "predict", "explain", "export", "dashboard", "refit", "config"):
        raise UserError(f"command={config.command} is not a sweep; leave out -m and any study.")
    parser = OverridesParser.create(sweeper.hydra_context.config_loader)
    own = [word for word in without_implied(typed) if not word.startswith("reference=")]
    keys, jobs = expand(parser, grids, own)
    if "out" in keys:
        raise UserError("A sweep has one out=; each job gets a folder inside it.")
    sweeper.validate_batch_is_legal(jobs)
    from joblib import register_parallel_backend

    register_parallel_backend("loky", tied_workers)  # Hydra's launcher asks for it by name.
    if config.command in PARTS_OF_A_RUN:
        if problem := _launch(sweeper, jobs):
            raise UserError(problem)
        return
    from lrgnn.run.gather import claim_report, report

    sweep = Sweep(Path(config.hydra.sweep.dir))
    if (sweep.folder / RUN_RECORD).exists():
        raise UserError(f"{sweep.folder} holds a single run. Give the sweep another out=.")
    claim_report(sweep.folder, config.overwrite)
    with sweep.opened(keys, jobs):
        print(f"Sweep of {counted(len(jobs), 'job')} in {sweep.folder}", flush=True)
        if problem := _launch(sweeper, jobs):  # The jobs that did finish still count.
            print(problem, file=sys.stderr)
        report(sweep.folder, sweep.folder, config.reference, config.overwrite)
        if problems := sweep.problems():
            raise UserError(
                f"{len(problems)} of {len(jobs)} jobs did not finish: {'; '.join(problems)}. "
                f"Run again with out={sweep.folder} to complete them."
            )


def launch_job(composed: DictConfig, words: Sequence[str]) -> None:
    if composed.command in PARTS_OF_A_RUN:
        start(to_config(composed, words))
        return
    sweep = Sweep(Path(HydraConfig.get().sweep.dir))
    name = sweep.job_name(without_implied(words))
    try:
        config = to_config(composed, words, str(sweep.job_folder(name)))
        start(config, name, sweep.group, len(sweep.jobs))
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


def expand(
    parser: OverridesParser, grids: Sequence[Sequence[str]], typed: Sequence[str]
) -> tuple[list[str], list[Job]]:
    """The keys that name the jobs, and the jobs. What the user typed replaces a recipe's values."""
    keys = [
        override.get_key_element() for grid in grids for override in parser.parse_overrides([*grid])
    ]
    jobs: list[Job] = []
    for grid in grids:
        overrides = {o.get_key_element(): o for o in parser.parse_overrides([*grid, *typed])}
        keys += [key for key, override in overrides.items() if override.is_sweep_override()]
        values = [
            [f"{key}={value}" for value in override.sweep_string_iterator()]
            if override.is_sweep_override()
            else [str(override.input_line)]
            for key, override in overrides.items()
        ]
        jobs += product(*values)
    return list(dict.fromkeys(keys)), list({frozenset(job): job for job in jobs}.values())


def _launch(sweeper: Sweeper, jobs: Sequence[Job]) -> str | None:
    """Why the launcher stopped early, as it does when a job is killed or cancelled."""
    assert sweeper.launcher is not None
    try:
        for returned in sweeper.launcher.launch(list(map(with_implied, jobs)), initial_job_idx=0):
            _ = returned.return_value  # raises what the job raised
    except Exception as error:
        if explain(error):
            raise
        return f"The launcher stopped: {first_line(error)}\nOn a cluster, other jobs may still run."
    return None
