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

from lrgnn.config.automatic import settle
from lrgnn.config.builtins import CONF, OP_GROUPS, block_of, builtins, stated
from lrgnn.config.schema import Config, flatten, parse_config, unflatten
from lrgnn.core.errors import UserError
from lrgnn.core.rules import READING
from lrgnn.core.specs import TARGET

_HYDRA = threading.RLock()  # It keeps its state in a global.
_IMPLIED = "++implied="
_NAME_KEYS = {"search": "search.name", "logger": "logger.name", "dataset": "dataset.source"}
# A file sets each of these, together with all that belongs to it.
_SET_BY = {key: group for group, key in _NAME_KEYS.items()}
_SET_BY |= {"model.name": "model", "model.block": "block"}


def configure(*overrides: str, specs: Mapping[str, Any] | None = None) -> Config:
    """The settings that these options give, in a program that may use Hydra itself.

    Args:
        specs: Further values by their dotted keys, which hold objects that Hydra cannot.
    """
    with _HYDRA:
        shared = GlobalHydra.instance()
        callers, shared.hydra = shared.hydra, None
        try:
            with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
                words = with_implied(overrides, specs)
                return to_config(hydra.compose("config", words), words, specs=specs)
        finally:
            GlobalHydra.instance().hydra = callers


def with_implied(overrides: Sequence[str], specs: Mapping[str, Any] | None = None) -> list[str]:
    """Put the options that these imply in front, so that Hydra composes all that the run uses."""
    options, implied = _options(overrides, specs), {}
    experiment = stated("experiment", options.get("experiment", ""))
    if block := block_of(options.get("architecture") or experiment.get("architecture")):
        implied["block"] = block
    if options.get("command") == "range":
        implied["experiment"] = "range"
    for group, name_key in _NAME_KEYS.items():
        if target := options.get(f"{group}.{TARGET}"):
            implied |= {group: "own", f"++{name_key}": re.split(r"[.:<>]", target)[-1].lower()}
    implied = {key: value for key, value in implied.items() if key.lstrip("+") not in options}
    mark = f"{_IMPLIED}[{','.join(key.lstrip('+') for key in implied)}]"
    words = [f"{key}={value}" for key, value in implied.items()]
    return [*words, *([mark] if words else []), *overrides]


def without_implied(words: Sequence[str]) -> list[str]:
    """What the user typed: the inverse of `with_implied`."""
    marks = [place for place, word in enumerate(words) if word.startswith(_IMPLIED)]
    return list(words[marks[0] + 1 :] if marks else words)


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


def to_config(
    composed: DictConfig,
    overrides: Sequence[str],
    out: str | None = None,
    specs: Mapping[str, Any] | None = None,
) -> Config:
    options = _options(without_implied(overrides), specs)
    for key in options.keys() & _SET_BY.keys():
        if f"{_SET_BY[key]}.{TARGET}" not in options:
            raise UserError(f"{key}= selects nothing. Use {_SET_BY[key]}={options[key]}.")
    for key in (key for key in options if options[key] == "base" and (CONF / key).is_dir()):
        raise UserError(f"conf/{key}/base.yaml only lists keys, and is no option. See --help.")
    values = cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
    del values["implied"], values["published"]  # Their values are in the other keys now.
    if specs:
        values = unflatten(flatten(values, keep_empty=True) | dict(specs))
    settle(values, options)
    if values["dataset"].setdefault("reading", READING) != READING:
        raise UserError("There is no option 'dataset.reading'. See --help.")
    values["classes"] = {group: _list_ops(values, group) for group in OP_GROUPS}
    if (block := values.pop("block", None) or {}).get(TARGET):
        values["classes"]["block"] = {"own": block}
    elif block.keys() - {TARGET}:
        raise UserError(f"The keys of a block need block.{TARGET}=MODULE.CLASS.")
    if values["command"] == "config":  # It shows the run that these options would start.
        values["command"] = "finetune" if values["architecture"] or values["checkpoint"] else "run"
    if values["command"] == "report" and values["out"] is None:
        values["out"] = values["input"]
    values["cores"] = 1 if values["debug"] is True else values["cores"]
    values |= {"out": out or run_folder(values["out"]), "typed": options}
    if values["command"] != "refit" or "dataset" in options:
        return parse_config(values)
    # The stored run says which kind of dataset these belong to, and they are checked with it.
    source = {key: values["dataset"][key] for key in ("path", "column", "vectors")}
    config = parse_config(values | {"dataset": values["dataset"] | dict.fromkeys(source)})
    return config.model_copy(update={"dataset": config.dataset.model_copy(update=source)})


def _list_ops(values: dict[str, Any], group: str) -> dict[str, Any]:
    """Leave the group's names in `values`, and return how they depart from what is built in."""
    chosen = {name: spec for name, spec in (values.get(group) or {}).items() if spec}
    values[group], departures = list(chosen), {}
    for name, spec in chosen.items():
        if not isinstance(spec, dict):
            raise UserError(f"{group}.{name}={spec} adds no op. List it in '{group}=[...]'.")
        builtin = builtins(group).get(name, {})
        departures[name] = {k: v for k, v in spec.items() if builtin.get(k, ...) != v}
    return {name: spec for name, spec in departures.items() if spec}


def run_folder(out: object) -> str:
    if out is None:
        return f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    return str(Path(str(out)).expanduser())


OmegaConf.register_new_resolver("run_folder", run_folder, replace=True, use_cache=True)
