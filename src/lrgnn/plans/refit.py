"""command=refit: a finished run's model, trained again on every labelled example."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from lrgnn.core.errors import UserError
from lrgnn.core.files import MODEL, RESULT, RUN_RECORD, read_json, write_json
from lrgnn.core.runtime import Compute, choose_device, derive_seed
from lrgnn.core.words import counted
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs
from lrgnn.data.repeats import find_repeats
from lrgnn.data.scaffolds import grouped_as_split
from lrgnn.data.splits import Fold, scorable_folds
from lrgnn.engine.executor import Executor
from lrgnn.engine.learner import Learner, make_learner
from lrgnn.engine.store import Fit
from lrgnn.learners.blending import Blended, calibrated
from lrgnn.learners.networks import NetworkLearner
from lrgnn.learners.portfolio import Portfolio
from lrgnn.learners.saved import load_model, weights_digest
from lrgnn.options.config import Config
from lrgnn.options.settings import FOLDS
from lrgnn.options.stored import carried_on, stored_settings
from lrgnn.plans.bagging import Bagging
from lrgnn.plans.checkpoints import started_from
from lrgnn.plans.feature_shelf import FeatureShelf
from lrgnn.plans.folder import WHOLE, RunFolder, run_record
from lrgnn.plans.monitor import Monitor
from lrgnn.plans.prepare import for_learner
from lrgnn.plans.request import Request
from lrgnn.plans.steps import save_fits
from lrgnn.reporting.terminal import Display

_NO_SCORE = "This model has no test score of its own: it has learned from the test examples too."
_TUNED = (
    "hidden",
    "dropout",
    "lr",
    "weight_decay",
    "optimizer",
    "pooling",
    "colour_dropout",
    "virtual_node",
)


def refit(request: Request) -> None:
    origin = Path(str(request.config.checkpoint)).expanduser().resolve()
    origin = origin.parent if origin.name == MODEL and not (origin / MODEL).exists() else origin
    saved, network = load_model(origin, request.config.trusted)
    config, record = _settings_of(origin, request.config)
    learner = make_learner(config.model, config.train).configured(config)
    if start := record.get("source", {}).get("checkpoint"):
        _check_start(Path(start), record["settings"]["architecture"], origin)
        learner = started_from(learner, start, config)
    learner = learner.restored(saved.architecture, str(origin), config.trusted)
    learner = learner.with_training(**{key: getattr(saved.training, key) for key in _TUNED})
    graphs = replace(load_dataset(config.dataset), own_columns=None)
    graphs = for_learner(replace(graphs, repeats=find_repeats(graphs)), learner)

    folder, display = RunFolder(Path(config.out)), Display(live=True)
    compute = Compute(choose_device(config.device), deterministic=config.deterministic)
    executor, examples = Executor(request.cores, compute), len(graphs.labelled)
    own = run_record(
        config.model_copy(update={"checkpoint": start}),
        graphs.fingerprint(),
        f"refit of {weights_digest(origin)}",
        None,
    )
    with folder.claimed(WHOLE, own):
        display.say(
            f"Training {learner.label} on all {counted(examples, 'example')} of {graphs.name}."
        )
        if record["data"] != graphs.fingerprint():
            display.say(f"Note: this is not the data that {origin} was chosen on.")
        if config.callbacks and not isinstance(learner, Portfolio):
            display.say("Note: a refit trains for all its epochs, without the run's callbacks.")
        with (
            display.progress({"evaluate": 0}),
            Monitor(folder.state, WHOLE, executor, [display]).stage("evaluate"),
        ):
            if isinstance(learner, Portfolio):
                _refit_bags(config, learner, network.get_buffer("factors"), graphs, executor)
            else:
                _refit_one(config, learner, graphs, executor)
        result = {
            "dataset": graphs.summary(),
            "method": learner.label,
            "metric": graphs.task.metric,
            "architecture": saved.architecture,
            "refit": {"of": str(origin), "examples": examples, "note": _NO_SCORE},
            "command": request.command_line,
            "config": config.decisive(),
        }
        write_json(folder.path / RESULT, result)
    display.say(_NO_SCORE, f"The estimate for it is that of {origin}. Model: {folder.path / MODEL}")


def _check_start(start: Path, digest: str, origin: Path) -> None:
    with suppress(UserError, OSError):
        if digest.startswith("refit") or weights_digest(start) == digest:
            return
    raise UserError(
        f"{origin} was fine-tuned from {start}, which is gone or has changed. A refit starts from "
        "the same weights, so put them back."
    )


def _settings_of(origin: Path, config: Config) -> tuple[Config, dict[str, Any]]:
    if not (origin / RUN_RECORD).exists():
        raise UserError(
            f"A refit needs the whole folder of a run, and {origin} has only its model."
        )
    if Path(config.out).resolve() == origin:
        raise UserError("out= is the checkpoint, whose tested model would be lost. Choose another.")
    record = read_json(origin / RUN_RECORD)
    stored, source = stored_settings(record["settings"]), record.get("source", {})
    if stored["dataset.source"] == "memory":
        raise UserError(f"{origin} was trained on Python objects, which a refit cannot read again.")
    keys = [key for key in source if key != "checkpoint" and f"dataset.{key}" not in config.typed]
    dataset = config.dataset.model_copy(update={key: source[key] for key in keys})
    return carried_on(config.model_copy(update={"dataset": dataset}), record, str(origin))[
        0
    ], record


def _refit_one(config: Config, learner: Learner, graphs: Graphs, executor: Executor) -> None:
    """Nothing is left to choose an epoch by, so the last counts."""
    rows = graphs.labelled
    if isinstance(learner, NetworkLearner):
        learner = replace(learner, trainer=replace(learner.trainer, callbacks={}))
        learner = learner.validating_every(learner.epochs)
    fold = Fold(rows, scorable_folds(graphs, rows, FOLDS)[0].validation)
    folder, fitted = RunFolder(Path(config.out)).state / "evaluate", graphs.fitted_on(rows)
    fits = [
        Fit(
            folder / f"fold0-member{n}.json",
            learner,
            fitted,
            fold,
            derive_seed(config.seed, "refit", n),
        )
        for n in range(config.train.ensemble)
    ]
    if any(result.validation is None for result in executor.run(fits)):
        raise UserError("The training diverged, so there is no refitted model.")
    save_fits(config, fits)


def _refit_bags(
    config: Config, portfolio: Portfolio, factors: torch.Tensor, graphs: Graphs, executor: Executor
) -> None:
    """The same members and weights, on folds of all rows, which calibrate it anew."""
    folder, cores = RunFolder(Path(config.out)).state / "evaluate", executor.cores
    shelf = FeatureShelf(grouped_as_split(graphs, cores), folder, cores, portfolio.settings.walks)
    bagging, logits = Bagging(portfolio, shelf, graphs.labelled, None, folder, config.seed), []
    for member in portfolio.members:
        executor.run(bagging.fits(member, to_run=True))
        if (each := bagging.out_of_fold(member)) is None:
            raise UserError(f"{member.name} diverged, so there is no refitted model.")
        logits.append(each)
    task = bagging.graphs.schema.task
    blended = Blended(torch.ones_like(factors), factors, torch.zeros(task.outputs))
    blended = calibrated(task, blended, logits, bagging.targets)
    bagging.save(config, portfolio.members, blended, blended.of(logits))
