"""One run, from its settings to its folder of results."""

from dataclasses import replace
from pathlib import Path

from lrgnn.config import Config
from lrgnn.data.datasets import load_dataset
from lrgnn.data.splits import paper_protocol
from lrgnn.errors import UserError
from lrgnn.files import RESULT, read_json, write_json
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.reporting.outcome import Outcome
from lrgnn.reporting.run_files import write_run_files, write_search_files
from lrgnn.reporting.terminal import Display
from lrgnn.reporting.tracking import Tracker, tracking
from lrgnn.runtime import Compute, choose_device
from lrgnn.space import Architecture
from lrgnn.training.workers import Workers
from lrgnn.workflows.folder import WHOLE, RunFolder
from lrgnn.workflows.monitor import Monitor
from lrgnn.workflows.request import Request
from lrgnn.workflows.stages import Stages


def run(request: Request, given: tuple[LrgnnSpace, Architecture] | None) -> None:
    """`given` is the architecture that takes the place of a search."""
    config = request.config
    space, architecture = given or (None, None)
    model = Lrgnn.from_config(config, space)
    space = model.space
    compute = Compute(choose_device(config.device), deterministic=config.deterministic)
    graphs = load_dataset(config.dataset)
    folder = RunFolder(Path(config.out))
    workers = Workers(request.cores, compute)
    stages = Stages(config, model, graphs, paper_protocol(graphs), folder.state, workers)
    display = Display(request.name, live=not request.shares_terminal)

    # A given architecture is known by its content, whatever file or name it came from.
    settings = config.decisive() | {"architecture": architecture and dict(architecture)}
    parts = {"tune": f"tune{config.worker}", "evaluate": f"fold{config.fold}"}
    role = parts.get(config.command, WHOLE)
    with folder.claimed(role, settings, graphs.fingerprint()):
        if role != WHOLE:
            monitor = Monitor(folder.state, role, workers, display, Tracker(space))
            with display.progress(stages.expected_work()), monitor.stage(config.command):
                _run_part(stages, architecture)
            display.say(f"{role} is done.")
            return
        if not _is_finished(folder, config):
            (folder.path / RESULT).unlink(missing_ok=True)  # command=search's: not the end now
            display.announce(config, graphs, space.label, request.cores, compute.device)
            name = request.name or f"{graphs.name} {space.label}"
            with (
                tracking(config, space, folder.path, folder.run_id, name, request.group) as tracker,
                display.progress(stages.expected_work()),
            ):
                monitor = Monitor(folder.state, role, workers, display, tracker)
                result = _run_whole(request, stages, architecture, monitor).result()
            write_json(folder.path / RESULT, result)
        display.summarise(read_json(folder.path / RESULT), folder.path)


def _run_whole(
    request: Request, stages: Stages, architecture: Architecture | None, monitor: Monitor
) -> Outcome:
    config, folder = request.config, Path(request.config.out)
    search = None
    if architecture is None:
        with monitor.stage("search"):
            search = stages.search()
        architecture = search.ranked[0].architecture
        for seed, history in enumerate(search.histories):
            monitor.tracker.log_search(seed, history)
    outcome = Outcome(
        config,
        request.command_line,
        stages.graphs,
        stages.model.space,
        architecture,
        search,
        monitor.seconds(),
        stages.workers.compute.device,
        request.cores,
    )
    pictures = write_search_files(folder, outcome)  # now, so that they can be seen while it trains

    if config.command != "search":
        tuning = stages.tuning(architecture)
        with monitor.stage("tune"):
            tuning.study.run(stages.workers)
        best = tuning.best()
        with monitor.stage("evaluate"):
            folds = stages.evaluate(architecture, best)
        outcome = replace(outcome, trials=tuning.study.finished_trials(), tuned=best, folds=folds)
    outcome = replace(outcome, seconds=monitor.seconds())
    monitor.tracker.log_outcome(outcome, write_run_files(folder, outcome, pictures))
    return outcome


def _run_part(stages: Stages, architecture: Architecture | None) -> None:
    """One tuning worker, or one fold, of a run that is spread over several jobs."""
    config = stages.config
    if architecture is None:
        if not (search := stages.searched()):
            raise UserError(f"{config.out} has no architecture yet. Run command=search first.")
        architecture = search.ranked[0].architecture
    tuning = stages.tuning(architecture)
    if config.fold is None:
        tuning.study.run(stages.workers, config.worker)
        return
    if len(tuning.study.finished_trials()) < config.tune.trials:
        raise UserError(
            f"The tuning in {config.out} is not finished. "
            "Run command=tune first, with each worker= that has started."
        )
    stages.evaluate(architecture, tuning.best(), only=[config.fold])


def _is_finished(folder: RunFolder, config: Config) -> bool:
    """command=run carries on where command=search ended."""
    result = folder.path / RESULT
    return result.exists() and (config.command == "search" or "test" in read_json(result))
