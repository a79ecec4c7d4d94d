"""Options given in Python, where classes and objects may stand for dotted names."""

import copy
import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from lrgnn.config.builtins import OP_GROUPS
from lrgnn.config.compose import configure, typed
from lrgnn.config.messages import explain
from lrgnn.config.schema import Config, flatten
from lrgnn.core import specs
from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, LiveName, Spec

_COLLECTIONS = *OP_GROUPS, "callbacks", "dataset.transforms"  # name -> object
_SINGLES = "train.module", "search.module", "model.network", "search", "logger", "block"
_OPEN = "trainer.", "dataset.arguments.", "train.optimizer_arguments.", "train.scheduler_arguments."
_WIDTHS = "in_channels", "out_channels", "channels"


def configure_from(options: Mapping[str, Any]) -> Config:
    words: list[str] = []
    found: dict[str, Any] = {}
    given: dict[str, dict[str, Any]] = {}  # the place of an object -> its keys

    for key, value in flatten(options).items():
        path = key.lstrip("+")
        home = next((h for h in _COLLECTIONS if f"{path}.".startswith(f"{h}.")), None)
        if path == home:
            members = value if isinstance(value, list | tuple) else [value]
            if home in OP_GROUPS:  # A list is the whole set, as on the command line.
                words.append(typed(home, [each for each in members if isinstance(each, str)]))
                members = [each for each in members if not isinstance(each, str)]
            for member in members:
                name = _name_of(member)
                name += "_again" * sum(place.startswith(f"{home}.{name}") for place in given)
                given[f"{home}.{name}"] = {TARGET: member}
        elif home:
            name, _, argument = path.removeprefix(f"{home}.").partition(".")
            if argument or not isinstance(value, bool):
                given.setdefault(f"{home}.{name}", {})[argument or TARGET] = value
            else:
                found[path] = value
        elif path.removesuffix(f".{TARGET}") in _SINGLES and not isinstance(value, str):
            place = path.removesuffix(f".{TARGET}")
            found |= flatten({place: _spec(place, {TARGET: value})})
        elif callable(value):  # an optimiser, a scheduler or a metric
            found[path] = _spec(path, {TARGET: value})[TARGET]
            if path == "train.optimizer" and "tune.optimizer" not in flatten(options):
                found["tune.optimizer"] = [found[path]]
        elif path.startswith(_OPEN) or any(path.startswith(f"{s}.") for s in _SINGLES):
            words.append(typed(f"++{path}", value))
        else:
            words.append(typed(key, value))
    for place, keys in given.items():
        found |= flatten({place: _spec(place, keys)})
    try:
        return configure(*words, specs=found)
    except Exception as error:
        if message := explain(error):
            raise UserError(message) from None
        raise


def _spec(place: str, keys: Mapping[str, Any]) -> Spec:
    source, rest = keys.get(TARGET, ""), {k: v for k, v in keys.items() if k != TARGET}
    if isinstance(source, str):
        spec = {key: _plain(place, value) for key, value in keys.items()}
    elif isinstance(source, partial) and not source.args:
        spec = _spec(place, {TARGET: source.func} | source.keywords | rest)
    elif inspect.isclass(source) or inspect.isfunction(source):
        if source.__name__ == "<lambda>":
            raise UserError(f"{place} is a lambda, which a saved model cannot name. Use def.")
        name = _live_name(source, source)
        specs.handed_over[str(name)] = source
        spec = {TARGET: name} | {key: _plain(place, value) for key, value in rest.items()}
    else:
        spec = _spec_of_instance(place, source)
    return spec


def _spec_of_instance(place: str, instance: Any) -> Spec:
    """What is saved with a model must be built again from its class and plain arguments."""
    kind = type(instance)
    parameters = inspect.signature(kind).parameters
    held = {name: getattr(instance, name) for name in parameters if hasattr(instance, name)}
    held = {k: v for k, v in held.items() if _is_plain(v) and v != parameters[k].default}
    if place.startswith(("callbacks.", "search", "logger")):  # Each use gets a copy.
        return {TARGET: _live_name(kind, partial(_copy_of, instance))} | held
    if "transforms" in parameters:  # Compose
        return _spec(place, {TARGET: kind, "transforms": list(instance.transforms)})
    try:
        same = _state(kind(**held)) == _state(instance)
    except (TypeError, ValueError, AssertionError):
        same = False
    if not same:
        raise UserError(
            f"{place}: this {kind.__name__} cannot be built again from its attributes. "
            f"Give functools.partial({kind.__name__}, ...) with its arguments by name."
        )
    return _spec(place, {TARGET: kind} | {k: v for k, v in held.items() if k not in _WIDTHS})


def _copy_of(instance: Any, **_: Any) -> Any:
    return copy.deepcopy(instance)


def _state(instance: Any) -> tuple[Any, ...]:
    weights = instance.state_dict() if hasattr(instance, "state_dict") else {}
    plain = {k: v if _is_plain(v) else type(v) for k, v in vars(instance).items()}
    tensors = [v.tolist() for v in vars(instance).values() if hasattr(v, "tolist")]
    return plain | {"training": True}, tensors, list(weights)


def _plain(place: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(place, each) for each in value]
    if _is_plain(value):
        return value
    if type(value).__name__ == "Tensor":  # This module must not import torch.
        return {TARGET: "torch.tensor", "data": value.tolist()}
    if isinstance(value, type) or inspect.isfunction(value):
        raise UserError(f"{place}: {value.__name__} cannot be saved as an argument.")
    return _spec_of_instance(place, value)


def _is_plain(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _live_name(kind: Any, source: Any) -> LiveName:
    name = LiveName(f"{kind.__module__}.{kind.__qualname__}")
    name.source = source
    return name


def _name_of(member: Any) -> str:
    member = member.func if isinstance(member, partial) else member
    return getattr(member, "__name__", type(member).__name__).lower().strip("_<>")
