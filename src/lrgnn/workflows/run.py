"""One run, from its settings to its folder of results."""

import hashlib
from dataclasses import replace
from pathlib import Path

from lrgnn.config import Config, unfit_model
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs
from lrgnn.data.split_files import describe_splits, read_splits
from lrgnn.data.splits import check_targets, make_protocol, own_splits
from lrgnn.errors import UserError
from lrgnn.files import MODEL, RESULT, read_json, write_json
from lrgnn.models.architectures import Given
from lrgnn.models.baselines import Baseline, kernel
from lrgnn.models.catalogue import configured_model, model_of_space
from lrgnn.models.saved import Description, save_model
from lrgnn.reporting.outcome import Choice, Outcome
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


def run(request: Request, given: Given | None, own_graphs: Graphs | None = None) -> None:
    """`given` takes the place of a search, and `own_graphs` that of the configured dataset."""
    config = request.config
    folder = RunFolder(Path(config.out))
    stages = _prepare(request, given, own_graphs, folder)
    graphs, workers, label = stages.graphs, stages.workers, stages.model.label
    display = Display(request.name, live=not request.shares_terminal)

    # A given architecture and fixed folds are known by their content, not by their files' names.
    settings = config.decisive()
    settings["architecture"] = given and dict(given[1])
    settings["protocol"] |= {"splits": _fixed_splits_digest(stages)}
    parts = {"tune": f"tune{config.worker}", "evaluate": f"fold{config.fold}"}
    role = parts.get(config.command, WHOLE)
    with folder.claimed(role, settings, graphs.fingerprint()):
        if role != WHOLE:
            monitor = Monitor(folder.state, role, workers, display, Tracker())
            with display.progress(stages.expected_work()), monitor.stage(config.command):
                _run_part(stages)
            display.say(f"{role} is done.")
            return
        if not _is_finished(folder, config):
            (folder.path / RESULT).unlink(missing_ok=True)  # command=search's: not the end now
            write_json(folder.path / "splits.json", describe_splits(stages.splits.values()))
            device = workers.compute.device
            display.announce(config, graphs, label, len(stages.splits), request.cores, device)
            name = request.name or f"{graphs.name} {label}"
            decisions = () if isinstance(stages.model, Baseline) else stages.model.space.decisions
            with (
                tracking(
                    config, decisions, folder.path, folder.run_id, name, request.group
                ) as tracker,
                display.progress(stages.expected_work()),
            ):
                monitor = Monitor(folder.state, role, workers, display, tracker)
                result = _run_whole(request, stages, monitor).result()
            write_json(folder.path / RESULT, result)
        display.summarise(read_json(folder.path / RESULT), folder.path)


def _prepare(
    request: Request, given: Given | None, own_graphs: Graphs | None, folder: RunFolder
) -> Stages:
    """Everything that can be refused before any long work."""
    config = request.config
    model = configured_model(config)
    architecture = Architecture({}) if isinstance(model, Baseline) else None
    if given:
        model, architecture = model_of_space(given[0], config.model), given[1]
    compute = Compute(choose_device(config.device), deterministic=config.deterministic)
    graphs = _for_model(load_dataset(config.dataset, own_graphs), config)
    if file := config.protocol.splits:
        splits = read_splits(Path(file).expanduser(), graphs)
    else:
        splits = own_splits(graphs, config.protocol.name)
    protocol = make_protocol(config.protocol.name, splits, config.protocol.repeats)
    workers = Workers(request.cores, compute)
    stages = Stages(config, model, architecture, graphs, protocol, folder.state, workers)
    check_targets(graphs, stages.splits)
    if config.fold is not None and config.fold not in stages.splits:
        raise UserError(f"fold={config.fold}: the folds are 0 to {len(stages.splits) - 1}.")
    return stages


def _for_model(graphs: Graphs, config: Config) -> Graphs:
    if problem := unfit_model(config.model, "text" if graphs.text else graphs.example):
        raise UserError(f"{problem}.")
    if not config.trains_network and len(graphs) > kernel.MAX_GRAPHS:
        raise UserError(f"wloa takes up to {kernel.MAX_GRAPHS:,} graphs, not {len(graphs):,}.")
    classes = graphs.task.kind == "classification"
    if not config.trains_network and not classes:
        raise UserError(f"wloa does classification, and {graphs.name} is {graphs.task.kind}.")
    if config.train.consistency and not classes:
        raise UserError(
            f"{graphs.name} is {graphs.task.kind}, not classification: set train.consistency=0."
        )
    if config.train.label_smoothing and not classes:  # A recipe sets it for every dataset.
        note = f"train.label_smoothing is for classification, and has no effect on {graphs.name}"
        graphs = replace(graphs, notes=(*graphs.notes, note))
    if config.train.consistency and graphs.example != "node":
        raise UserError(f"train.consistency is for nodes, and {graphs.name} labels none.")
    if config.model.edge_features and graphs.entry_features is None:
        raise UserError(f"model.edge_features=true, and {graphs.name} has none.")
    graphs = graphs if config.model.edge_features else replace(graphs, entry_features=None)
    _ = graphs.schema  # Features past their limit are refused now.
    return graphs


def _run_whole(request: Request, stages: Stages, monitor: Monitor) -> Outcome:
    config, folder = request.config, Path(request.config.out)
    selections = range(len(stages.protocol))
    if stages.given is None:
        with monitor.stage("search"):
            searches = [stages.search(selection) for selection in selections]
        choices = [Choice(search.ranked[0].architecture, search) for search in searches]
    else:
        choices = [Choice(stages.given) for _ in selections]
    outcome = Outcome(
        config,
        request.command_line,
        stages.graphs,
        _fixed_splits_digest(stages),
        stages.model,
        choices,
        monitor.seconds(),
        stages.workers.compute.device,
        request.cores,
    )
    for seed, history in enumerate(outcome.histories):
        monitor.tracker.log_search(seed, history)
    pictures = write_search_files(folder, outcome)  # now, so that they can be seen while it trains

    if config.command != "search":
        if config.trains_network:
            with monitor.stage("tune"):
                choices = [_tune(stages, *numbered) for numbered in enumerate(choices)]
        with monitor.stage("evaluate"):
            folds = stages.evaluate()
        _export(stages, choices[0], folder / MODEL)
        outcome = replace(outcome, choices=choices, folds=folds, seconds=monitor.seconds())
    monitor.tracker.log_outcome(outcome, write_run_files(folder, outcome, pictures))
    return outcome


def _export(stages: Stages, choice: Choice, folder: Path) -> None:
    config = stages.config
    tested = (
        stages.ensembles(0)[0][0].coloured_graphs() if config.model.colours else stages.fitted[0]
    )
    description = Description(
        config.dataset.inputs,
        config.dataset.column,
        config.model,
        stages.model.describe(choice.architecture),
        choice.tuned or config.train,
        tested.schema,
    )
    save_model(folder, description, stages.weights)


def _tune(stages: Stages, selection: int, choice: Choice) -> Choice:
    tuning = stages.tuning(selection)
    tuning.study.run(stages.workers)
    return replace(choice, trials=tuning.study.finished_trials(), tuned=tuning.best())


def _run_part(stages: Stages) -> None:
    """One tuning worker, or one fold, of a run that is spread over several jobs."""
    if stages.config.command == "evaluate":
        stages.evaluate(only=stages.config.fold)
        return
    for selection in range(len(stages.protocol)):
        stages.tuning(selection).study.run(stages.workers, stages.config.worker)


def _fixed_splits_digest(stages: Stages) -> str | None:
    if not stages.config.protocol.splits:
        return None
    return hashlib.sha256(repr(describe_splits(stages.splits.values())).encode()).hexdigest()[:12]


def _is_finished(folder: RunFolder, config: Config) -> bool:
    """command=run carries on where command=search ended."""
    result = folder.path / RESULT
    return result.exists() and (config.command == "search" or "test" in read_json(result))
