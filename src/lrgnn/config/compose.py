"""From options, typed or given in Python, through Hydra to a checked `Config`."""

import os
import re
import threading
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf

from lrgnn.config.builtins import CONF, OP_GROUPS, PUBLISHED, builtins, stated
from lrgnn.config.schema import Config, parse_config, policy_keys
from lrgnn.config.settings import TUNED, DatasetConfig, LoggerConfig, ModelConfig, SearchConfig
from lrgnn.core.errors import UserError
from lrgnn.core.files import architecture_file, read_json
from lrgnn.core.specs import TARGET

_HYDRA = threading.RLock()  # It keeps its state in a global.
_IMPLIED = "++implied="


def configure(
    *overrides: str, specs: Mapping[str, Any] | None = None, block: str | None = None
) -> Config:
    """The settings that these options give, in a program that may use Hydra itself.

    Args:
        specs: Further values by their dotted keys, which hold objects that Hydra cannot.
        block: The block to take where no option chooses one.
    """
    with _HYDRA:
        shared = GlobalHydra.instance()
        callers, shared.hydra = shared.hydra, None
        try:
            with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
                words = with_implied(overrides, specs, block)
                return to_config(hydra.compose("config", words), words, specs=specs)
        finally:
            GlobalHydra.instance().hydra = callers


def with_implied(
    overrides: Sequence[str], specs: Mapping[str, Any] | None = None, block: str | None = None
) -> list[str]:
    """Put the groups that other options imply in front, so that Hydra composes only once."""
    options, implied = _options(overrides, specs), {"block": block} if block else {}
    for group in "model", "search":
        if options.get(f"{group}.name") in builtins(group):
            implied[group] = options[f"{group}.name"]
    model = options.get("model") or options.get("model.name", "lrgnn")
    groups = str(stated("dataset", options.get("dataset", "")).get("defaults"))
    on_graphs = "domain" not in groups and options.get("domain", "graphs") == "graphs"
    if model == "lrgnn" and on_graphs and "experiment" not in options and policy_keys(options):
        implied.setdefault("search", "policy")
    experiment = stated("experiment", options.get("experiment", ""))
    architecture = options.get("architecture") or experiment.get("architecture")
    if options.get("model.name", "lrgnn") not in ("lrgnn", "auto"):
        implied["block"] = "paper"
    elif block := options.get("model.block") or block_of(architecture):
        implied["block"] = block if block == "modern" else "paper"
    if options.get("command") == "range":
        implied |= {"block": "modern", "aggregator": "[gine,maxpool]", "effort": "range"}
    implied = {group: name for group, name in implied.items() if group not in options}
    words = [f"{group}={name}" for group, name in implied.items()]
    return [*words, *[f"{_IMPLIED}[{','.join(implied)}]"] * bool(words), *overrides]


def without_implied(words: Sequence[str]) -> list[str]:
    """What the user typed: the inverse of `with_implied`."""
    marks = [place for place, word in enumerate(words) if word.startswith(_IMPLIED)]
    return list(words[marks[0] + 1 :] if marks else words)


def block_of(source: str | None) -> str | None:
    """The block that an architecture was found with. A scheme or a draw goes with any."""
    if source and (source.lower().replace("-", "_") in PUBLISHED["lrgnn"] or "||" in source):
        return "paper"
    if source and (path := architecture_file(source)):
        return "modern" if read_json(path).get("block") == "modern" else "paper"
    return None


def _options(overrides: Sequence[str], specs: Mapping[str, Any] | None) -> dict[str, str]:
    pairs = (re.findall(r"""^[+~]*([^=]*)=?(['"]?)(.*)\2$""", word, re.S)[0] for word in overrides)
    options = {
        key: value.replace(f"\\{quote}", quote) if quote else value for key, quote, value in pairs
    }
    return options | {k: spec if isinstance(spec, str) else "" for k, spec in (specs or {}).items()}


def typed(key: str, value: object) -> str:
    """An option with a Python value, as it would be typed."""
    if isinstance(value, list | tuple):
        return f"{key}=[{','.join(typed('', each)[1:] for each in value)}]"
    if isinstance(value, str | os.PathLike):
        return f"{key}={QuotedString(os.fspath(value), Quote.single).with_quotes()}"
    return f"{key}={'null' if value is None else value}"


def run_folder(out: object) -> str:
    if out is None:
        return f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    return str(Path(str(out)).expanduser())


def to_config(
    composed: DictConfig,
    overrides: Sequence[str],
    out: str | None = None,
    specs: Mapping[str, Any] | None = None,
) -> Config:
    values = cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
    values.pop("implied", None)
    options = _options(without_implied(overrides), specs)
    for key, spec in (specs or {}).items():
        *parents, last = key.split(".")
        group = values
        for parent in parents:
            group = group.setdefault(parent, {})
        group[last] = spec
    for kind in ModelConfig, SearchConfig, DatasetConfig, LoggerConfig:
        values[kind.group] = _defined_as_typed(kind, values[kind.group], options)
    values["classes"] = {group: _list_ops(values, group) for group in OP_GROUPS}
    if (block := values.pop("block", None) or {}).get(TARGET):
        values["classes"]["block"] = {"own": block}
    elif block.keys() - {TARGET}:
        raise UserError(f"The keys of a block need block.{TARGET}=MODULE.CLASS.")
    _keep_typed_values_from_tuning(values, options)
    if values["command"] == "config":  # It shows the run that these options would start.
        values["command"] = "finetune" if values["architecture"] or values["checkpoint"] else "run"
    if values["command"] == "report" and values["out"] is None:
        values["out"] = values["input"]
    values |= {"out": out or run_folder(values["out"]), "typed": options}
    if values["command"] != "refit" or "dataset" in options:
        return parse_config(values)
    # The stored run says which kind of dataset these belong to, and they are checked with it.
    source = {key: values["dataset"][key] for key in ("path", "column", "vectors")}
    config = parse_config(values | {"dataset": values["dataset"] | dict.fromkeys(source)})
    return config.model_copy(update={"dataset": config.dataset.model_copy(update=source)})


def _defined_as_typed(kind: Any, values: dict[str, Any], options: Mapping[str, str]) -> Any:
    """A typed name or target takes the place of the definition that the group's file gave."""
    group, name_key = kind.group, kind.name_key
    own = {key.split(".")[1] for key in options if key.startswith(f"{group}.")}
    kept = {key: values[key] for key in values if key in own or key in kind.model_fields}
    if TARGET not in own:
        return kept if name_key in own else values
    if name_key not in own:
        kept[name_key] = re.split(r"[.:]", str(values[TARGET]))[-1].lower()
    return kept


def _list_ops(values: dict[str, Any], group: str) -> dict[str, Any]:
    """Leave the group's names in `values`, and return what is not built in."""
    chosen = {name: spec for name, spec in (values.get(group) or {}).items() if spec}
    values[group], known = list(chosen), builtins(group)
    departures = {
        name: {
            key: value for key, value in spec.items() if known.get(name, {}).get(key, ...) != value
        }
        for name, spec in chosen.items()
        if isinstance(spec, dict)
    }
    return {name: spec for name, spec in departures.items() if spec}


def _keep_typed_values_from_tuning(values: dict[str, Any], options: Mapping[str, str]) -> None:
    for name, key in TUNED.items():
        is_typed = f"train.{name}" in options and f"tune.{name}" not in options
        if is_typed and values["tune"].get(name):
            values["tune"][name] = [values["train"].get(name)] * (1 if key.tuned == "choice" else 2)
