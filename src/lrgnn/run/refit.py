"""command=refit: a finished run's model, trained again on every labelled example."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrgnn.config.schema import Config, parse_config
from lrgnn.config.stored import resumed, stored_settings
from lrgnn.config.usage import notes_on_unused_keys
from lrgnn.core.errors import UserError
from lrgnn.core.files import MODEL, RESULT, RUN_RECORD, read_json, write_json
from lrgnn.core.task import Classification, Task
from lrgnn.core.words import counted, some
from lrgnn.data.readers.tables import plain
from lrgnn.models.saved import load_model, weights_digest
from lrgnn.report.terminal import Display
from lrgnn.run.command import pipeline_of
from lrgnn.run.folder import WHOLE, RunFolder, run_record
from lrgnn.run.monitor import Monitor
from lrgnn.run.prepare import prepare
from lrgnn.run.request import Request

_NO_SCORE = "This model has no test score of its own: it has learned from the test examples too."


def refit(request: Request) -> None:
    origin = Path(str(request.config.checkpoint)).expanduser().resolve()
    origin = origin.parent if origin.name == MODEL and not (origin / MODEL).exists() else origin
    saved, network = load_model(origin, request.config.trusted, to_train=True)
    config, record = _settings_of(origin, request.config)
    if start := record.get("source", {}).get("checkpoint"):
        _check_start(Path(start), record["settings"]["architecture"], origin)
    config = config.model_copy(update={"checkpoint": start})
    setup = prepare(config, request.cores, saved=saved)
    setup = replace(setup, graphs=replace(setup.graphs, own_columns=None))
    learner, graphs, examples = setup.learner, setup.graphs, len(setup.graphs.labelled)
    _check_task(saved.schema.task, graphs.task, origin)
    folder, display = RunFolder(Path(config.out)), Display(live=True)
    own = run_record(config, graphs.fingerprint(), f"refit of {weights_digest(origin)}", None)
    with folder.claimed(WHOLE, own):
        display.say(
            f"Training {learner.label} on all {counted(examples, 'example')} of {graphs.name}."
        )
        if record["data"] != graphs.fingerprint():
            display.say(f"Note: this is not the data that {origin} was chosen on.")
        if config.callbacks and learner.epochs:
            display.say("Note: a refit trains for all its epochs, without the run's callbacks.")
        for note in notes_on_unused_keys(config):
            display.say(f"Note: {note}.")
        monitor = Monitor(folder.state, WHOLE, setup.executor, [display])
        with display.progress({"evaluate": 0}), monitor.stage("evaluate"):
            pipeline_of(config).refit(setup, network)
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


def _check_task(learned: Task, given: Task, origin: Path) -> None:
    def in_words(task: Task) -> str:
        if isinstance(task, Classification):
            return f"the classes {some(sorted(task.classes), 20)} of {task.name}"
        return f"{task.kind} of {some(task.names, 20)}"

    if plain(in_words(learned)) != plain(in_words(given)) or learned.outputs != given.outputs:
        raise UserError(
            f"{origin} was chosen for {in_words(learned)}, and the data has {in_words(given)}. "
            "For another task, start a new run."
        )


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
    config, _ = resumed(config.model_copy(update={"dataset": dataset}), record, str(origin))
    return parse_config(config.model_dump()), record
