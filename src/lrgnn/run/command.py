"""One run, from its settings to its folder of results."""

import time
from pathlib import Path
from typing import Any

from lrgnn.config.schema import Config
from lrgnn.core.errors import some
from lrgnn.core.files import RESULT, read_json, write_json
from lrgnn.data.splits import describe_splits
from lrgnn.report.loggers import LoggedRun, check_logger
from lrgnn.run import stages
from lrgnn.run.folder import WHOLE, RunFolder, run_record
from lrgnn.run.outputs import announce
from lrgnn.run.pipeline import pipeline_of
from lrgnn.run.prepare import Reader, prepare
from lrgnn.run.prepared import Invocation, Run
from lrgnn.run.result import fixed_splits
from lrgnn.train.saved import weights_digest


def train(config: Config, invocation: Invocation, read: Reader | None = None) -> None:
    """Start or resume a run. `read` takes the place of the configured dataset's reader."""
    folder = RunFolder(Path(config.out), config.overwrite)
    if config.checkpoint:
        from lrgnn.run.checkpoints import with_checkpoints_settings

        config = with_checkpoints_settings(config)
    config, kept = folder.resumed(config)
    check_logger(config.logger)
    pipeline = pipeline_of(config)
    if read is None:
        pipeline.check(config, invocation)
    run = prepare(config, invocation, read)
    plan = pipeline.plan(run)
    say = run.monitor.display.say
    with folder.claimed(run.monitor.role, _record(run)):
        say(*(f"Note: {note}." for note in folder.notes))
        if kept:
            say(f"Note: this run keeps the values that it began with for {some(kept, 8)}.")
        run.monitor.expect(plan, config.time_limit)
        if run.monitor.role != WHOLE:
            stages.evaluate(run, stages.tune(run, stages.search(run)))
            say(f"{run.monitor.role} is done.")
        elif folder.is_finished(config):
            _show_earlier_result(run)
        else:
            folder.check_outputs()
            with run.outputs.staged() as staging:
                write_json(staging / "splits.json", describe_splits(run.splits.values()))
            announce(run, [stage.words for stage in plan.values()])
            name = f"{config.label or run.learner.label} on {run.graphs.name}"
            if invocation.name:
                name = f"{config.label} {invocation.name}" if config.label else invocation.name
            logged = LoggedRun(
                config, folder.run_id, name, invocation.group, say, run.graphs.example
            )
            with run.monitor.tracker.opened(logged):
                run.monitor.add_seconds({"prepare": time.time() - invocation.started})
                pipeline.search_tune_evaluate(run)


def _show_earlier_result(run: Run) -> None:
    result, config, display = read_json(run.folder / RESULT), run.config, run.monitor.display
    used = (result.get("coverage") or {}).get("wanted", config.coverage)
    if "coverage" in config.typed and used != config.coverage:
        advice = f"Give coverage={config.coverage} to command=predict."
        display.say(f"Note: this run has finished with coverage={used}. {advice}")
    if config.label not in (None, result.get("label")):
        result |= {"method": config.label, "label": config.label}
        with run.outputs.staged() as folder:
            write_json(folder / RESULT, result)
    display.say("Note: this run has already finished, so its result is reused.")
    display.summarise(result, run.folder, config.trusted.typed)


def _record(run: Run) -> dict[str, Any]:
    """A given architecture and fixed folds are known by their content, not by their files."""
    config = run.config
    given = run.learner.describe()["decisions"] if config.architecture else None
    if config.checkpoint:
        given = weights_digest(Path(config.checkpoint).expanduser())
    return run_record(config, run.graphs, given, fixed_splits(run))
