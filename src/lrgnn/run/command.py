"""One run, from its settings to its folder of results."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrgnn.config.schema import Config
from lrgnn.core.files import RESULT, read_json, write_json
from lrgnn.core.words import some
from lrgnn.data.description import describe_reading
from lrgnn.data.split_files import describe_splits
from lrgnn.models.saved import weights_digest
from lrgnn.report.loggers import check_logger, opened_logger
from lrgnn.report.outcome import Outcome, Selected
from lrgnn.report.run_files import write_run_files, write_search_files
from lrgnn.report.terminal import Display
from lrgnn.run.auto.pipeline import AutoPipeline
from lrgnn.run.checkpoints import with_checkpoints_settings
from lrgnn.run.folder import WHOLE, RunFolder, run_record
from lrgnn.run.monitor import Monitor, add_seconds
from lrgnn.run.pipeline import Pipeline
from lrgnn.run.prepare import Reader, prepare
from lrgnn.run.request import Request
from lrgnn.run.setup import Setup
from lrgnn.run.steps import Step


def pipeline_of(config: Config) -> Pipeline:
    return AutoPipeline() if config.model.supports("time_limit") else Pipeline()


def run(request: Request, read: Reader | None = None) -> None:
    """`read` takes the place of the configured dataset's reader."""
    folder = RunFolder(Path(request.config.out))
    config, kept = folder.resumed(with_checkpoints_settings(request.config))
    check_logger(config.logger)
    pipeline = pipeline_of(config)
    if read is None:
        pipeline.refuse_early(request, config)
    setup = prepare(config, request.cores, read)
    display = Display(request.name, not request.shares_terminal, request.started)
    plan = pipeline.steps(setup, request, display)
    outcome = _outcome_so_far(setup, request)
    parts = {"tune": f"tune{config.worker}", "evaluate": f"fold{config.fold}"}
    role = parts.get(config.command, WHOLE)

    with folder.claimed(role, _record(setup, outcome)):
        for note in folder.notes:
            display.say(f"Note: {note}.")
        if kept:
            display.say(f"Note: this run keeps the values that it began with for {some(kept, 8)}.")
        if role != WHOLE:
            with display.progress({step.name: step.work() for step in plan}):
                _follow(plan, outcome, Monitor(folder.state, role, setup.executor, [display]))
            display.say(f"{role} is done.")
            return
        if folder.is_finished(config):
            result = read_json(folder.path / RESULT)
            wanted = (result.get("coverage") or {}).get("wanted", config.coverage)
            if "coverage" in config.typed and wanted != config.coverage:
                display.say(
                    f"Note: this run has finished with coverage={wanted}. "
                    f"Give coverage={config.coverage} to command=predict."
                )
            display.say("Note: this run has already finished, so its result is reused.")
            display.summarise(result, folder.path, config.trusted.typed)
            return
        write_json(folder.path / "splits.json", describe_splits(setup.splits.values()))
        words = [step.in_words() for step in plan]
        if not plan[0].finds_architecture:
            words.insert(0, "the given " * bool(config.architecture) + setup.learner.label)
        display.announce(
            setup.graphs,
            describe_reading(setup.graphs),
            words,
            config.out,
            request.cores,
            outcome.device,
        )
        name = request.name or f"{setup.graphs.name} {setup.learner.label}"
        with opened_logger(config, folder.run_id, name, request.group, display.say) as logger:
            left = config.time_limit and request.started + config.time_limit - time.time()
            with display.progress({step.name: step.work() for step in plan}, left):
                logger.search_began(outcome.start, outcome.shared_kinds)
                add_seconds(folder.state, role, {"prepare": time.time() - request.started})
                monitor = Monitor(folder.state, role, setup.executor, [display, logger])
                outcome = _follow(plan, outcome, monitor, folder.path)
            trained, result = time.time(), outcome.result()
            pictures = write_run_files(folder.path, outcome, result)
            result["seconds"]["total"] += time.time() - trained
            write_json(folder.path / RESULT, result)  # before a logger can fail or wait
            pipeline.clean_up(setup)
            display.summarise(read_json(folder.path / RESULT), folder.path, config.trusted.typed)
            logger.ended(result, pictures)
    if outcome.stop:
        raise outcome.stop


def _follow(
    plan: list[Step], outcome: Outcome, monitor: Monitor, folder: Path | None = None
) -> Outcome:
    if folder and not plan[0].finds_architecture:
        outcome = write_search_files(folder, outcome)
    for step in plan:
        with monitor.stage(step.name):
            outcome = step.run(outcome)
        outcome = replace(outcome, seconds=monitor.seconds())
        if folder and step.finds_architecture:  # now, so that they can be seen while it trains
            monitor.log(outcome.search_series())
            outcome = write_search_files(folder, outcome)
            monitor.show(outcome.pictures)
    return outcome


def _outcome_so_far(setup: Setup, request: Request) -> Outcome:
    digest = None
    if setup.config.protocol.splits:
        splits = repr(describe_splits(setup.splits.values()))
        digest = hashlib.sha256(splits.encode()).hexdigest()[:12]
    return Outcome(
        setup.config,
        request.command_line,
        setup.graphs,
        digest,
        setup.strategy.captions if setup.strategy else None,
        [Selected(setup.learner) for _ in setup.selections],
        setup.executor.compute.device,
        request.cores,
        start=setup.strategy.starting_weights(setup.learner.network_learner)
        if setup.strategy
        else {},
        shared_kinds=setup.strategy.shared_kinds if setup.strategy else (),
    )


def _record(setup: Setup, outcome: Outcome) -> dict[str, Any]:
    """A given architecture and fixed folds are known by their content, not by their files."""
    config = setup.config
    given = setup.learner.describe()["decisions"] if config.architecture else None
    if config.checkpoint:
        given = weights_digest(Path(config.checkpoint).expanduser())
    return run_record(config, setup.graphs.fingerprint(), given, outcome.fixed_splits)
