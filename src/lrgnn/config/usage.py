"""Which keys a run reads. Any other key that the user typed is named as ignored."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lrgnn.config.builtins import builtins
from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import VALIDATION_TIMES, keys_of
from lrgnn.config.support import ModelSupport
from lrgnn.core.specs import TARGET

_STRATEGY = {
    "supernet": "trains no supernet",
    "alpha": "learns no alpha",
    "mixing": "mixes no options",
    "paths": "samples no paths of a supernet",
    "population": "has no population",
    "samples": "draws no fixed number of samples",
}


def why_unused(settings: Mapping[str, Any], example: str | None = None) -> dict[str, str]:
    """Each key that plays no part under these flat settings, with the reason.

    `example` is "graph" or "node" once the data have been read.
    """
    lacking, keys = _lacking(settings, example), keys_of(Config)
    reasons = {
        name: next((lacking[need] for need in key.needs.split() if need in lacking), "")
        for name, key in keys.items()
    }
    for name, key in keys.items():
        fed = (not reasons[k] and settings.get(k) == settings.get(name) for k in key.default_of)
        if key.default_of and not any(fed):
            reasons[name] = f"it is only the default of {' and '.join(key.default_of)}"
    if settings.get("command") == "range":  # experiment/range.yaml trains so wide a network.
        reasons["dataset.search_hidden"] = ""
    return {name: reason for name, reason in reasons.items() if reason}


def notes_on_unused_keys(config: Config, example: str | None = None) -> list[str]:
    reasons, by_reason = why_unused(flatten(config.model_dump()), example), defaultdict(list)
    for typed in config.typed:
        if typed.endswith(TARGET) and (config.checkpoint or config.architecture):
            continue  # Naming a class also trusts it.
        key = "model.block" if typed == "block" else typed.replace("block.", "classes.")
        group, *rest = key.split(".")
        if reason := reasons.get(".".join([group, *rest[:1]])) or reasons.get(group):
            by_reason[reason].append(typed)
    return [f"ignored, since {reason}: {', '.join(keys)}" for reason, keys in by_reason.items()]


def _lacking(settings: Mapping[str, Any], example: str | None) -> dict[str, str]:
    """The activities that this run does not have, each with the reason."""
    command, source = settings.get("command", "run"), settings["dataset.source"]
    name, strategy = settings["model.name"], settings["search.name"]
    model, able = f"model={name}", ModelSupport.of({"supports": _supports(settings, "model")})
    applies = command in ("predict", "explain")
    trains = command not in ("describe", "report", "export", "dashboard") and not applies
    timed, is_text = able.time_limit, settings["dataset.inputs"] == "text"
    given = settings.get("architecture") or settings.get("checkpoint")
    searches = able.search or (timed and able.blocks)
    is_network = searches or able.ensemble
    usual_layers = "model.node_layer" in settings and example != "graph"
    attends = able.text  # AutoAttend
    is_modern = able.blocks and settings["model.block"] == "modern"
    has_walks = able.encodings and settings["model.walks"]
    has = {
        # A dashboard has a panel for each decision of the space that the options give.
        "training": (trains or command == "dashboard", f"command={command} trains nothing"),
        "device": (trains or applies, f"command={command} runs no model"),
        "data": (trains or applies or command == "describe", f"command={command} reads no data"),
        "report": (command == "report", "it is for the report of several runs"),
        "dataset": (trains or command == "describe", f"command={command} reads no dataset"),
        "targets": (command != "predict", "predictions need no targets"),
        "folder": (
            trains or command in ("describe", "report"),
            f"command={command} writes to output=",
        ),
        "logger": (
            command == "dashboard" or (trains and command not in ("refit", "range")),
            f"command={command} logs nothing",
        ),
        "wandb": (settings.get("logger.name") == "wandb", "the logger is not W&B"),
        "intervals": (timed or applies, f"{model} gives no intervals"),
        "network": (is_network, f"{model} trains no network"),
        "evaluation": (command != "search", "command=search ends before tuning and evaluation"),
        "tuning": (
            not timed and command != "range",
            f"{model if timed else 'command=range'} does not tune",
        ),
        "trials": (settings["tune.trials"], "tune.trials is 0"),
        "pruning": (settings["tune.prune"], "tune.prune is false"),
        "validations": (
            not timed and not any(f"trainer.{name}" in settings for name in VALIDATION_TIMES),
            f"{model if timed else 'trainer.*'} says when to validate",
        ),
        "folds": (not timed, f"{model} has its own folds and learners"),
        "holdout": (settings["protocol.name"] == "holdout", "the protocol is not holdout"),
        "space": (searches, f"{model} has no search space"),
        "open": (given in (None, "random"), "the architecture is given"),
        "search": (not given and command != "range", "no architecture is searched"),
        "blocks": (able.blocks, f"{model} has no blocks"),
        "lstm": ("lstm" in settings["merge"] or given, "there is no LSTM merge"),
        "modern": (is_modern, "the block is not modern"),
        "colours": (settings["model.colours"], "model.colours is 0"),
        "encodings": (able.encodings, f"{model} takes no encodings"),
        "head": (not attends and not (usual_layers and example), f"{model} has no head"),
        "walks": (has_walks and not timed, "the networks have no optional encodings"),
        "attention": (attends, f"{model} is not AutoAttend"),
        "norm": (not attends and not (usual_layers and example), f"{model} has no batch norm"),
        "words": (attends != is_text or usual_layers, f"{model} reads no bag of words here"),
        "pooling": (able.pooling and example != "node", f"{model} has no choice of pooling"),
        "text": (is_text, "the dataset is not text"),
        "tu": (source == "tu", "the dataset is not in the TU format"),
        "loader": (source == "pyg", "the dataset is not one of PyG's"),
        "download": (
            source in ("tu", "planetoid", "sst2", "sst5", "ogb"),
            "this dataset is not downloaded",
        ),
    }
    offered = _supports(settings, "search") or _STRATEGY  # The user's own strategy may read any.
    has |= {k: (k in offered, f"search={strategy} {lack}") for k, lack in _STRATEGY.items()}
    # A refit repeats a stored run, and refuses any typed key that differs from it.
    asked = ["logger"] if command == "refit" else has
    return {activity: has[activity][1] for activity in asked if not has[activity][0]}


def _supports(settings: Mapping[str, Any], group: str) -> list[str]:
    builtin = builtins(group).get(settings[f"{group}.name"], {}).get("supports", [])
    return settings.get(f"{group}.supports", builtin)
