"""Objects as plain data: a dotted name under `_target_`, with its arguments beside it.

This is Hydra's convention without Hydra's interpolation, which a stored file must not reach.
"""

import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lrgnn.core.errors import UserError, first_line

TARGET = "_target_"
Spec = dict[str, Any]
_IMPORTED = "optimizer", "scheduler", "loader", "metric"  # Their values may be dotted names.

_NOT_THE_USERS = str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<"

# What was handed over in Python. Its name may not be importable, as in a notebook or a function.
handed_over: dict[str, Any] = {}


class LiveName(str):
    """A dotted name that carries its object, into worker processes too."""

    source: Any


def resolve(name: str) -> Any:
    if isinstance(name, LiveName):
        return name.source
    if name in handed_over:
        return handed_over[name]
    # An installed command would not otherwise find a module beside the user's data.
    lent = (here := str(Path.cwd())) not in sys.path
    if lent:
        sys.path.append(here)
    try:
        return imported(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Could not import {name}: {first_line(error)}.") from None
    finally:
        if lent:
            sys.path.remove(here)


def imported(name: str) -> Any:
    """A user's copy of a built-in file may name a part of lrgnn that has since moved."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        if not name.startswith("lrgnn."):
            raise
    from lrgnn.formats.moved import present_name

    return pkgutil.resolve_name(present_name(name))


def arguments(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The keys beside the target, with any specs among them built."""

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(built, value))
        return instantiate(value) if isinstance(value, Mapping) and TARGET in value else value

    return {key: built(value) for key, value in spec.items() if key != TARGET}


def instantiate(spec: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
    return resolve(spec[TARGET])(*args, **kwargs | arguments(spec))


def names_in(value: object) -> list[str]:
    """Every dotted name that training under these settings would import."""
    found = list(targets_in(value))

    def visit(key: object, part: object) -> None:
        if isinstance(part, Mapping):
            for inner, each in part.items():
                visit(inner, each)
        elif isinstance(part, list | tuple):
            for each in part:
                visit(key, each)
        elif key in _IMPORTED and isinstance(part, str) and "." in part:
            found.append(part)

    visit(None, value)
    return found


def targets_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        if value.get(TARGET) is not None:
            yield str(value[TARGET])
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from targets_in(each)


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Any failure in here is that of the user's own code or arguments."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{what}: {error}") from error.__cause__
    except Exception as error:
        reason = f"{type(error).__name__}: {first_line(error).rstrip('.')}"
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not each.filename.startswith(_NOT_THE_USERS)]
        place = f" in {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        raise UserError(f"{what} does not work here ({reason}){place}. See debug=true.") from error
