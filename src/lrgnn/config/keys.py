"""The properties that a key declares on its field, so that no module keeps its own list of keys."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from pydantic import BaseModel


@dataclass(frozen=True)
class Key:
    """Annotates a field of the settings.

    Attributes:
        needs: The activities, in `usage.py`, without which a run does not read the key.
        incidental: It says where or in what steps a run is made, and cannot change its result.
        budget: Runs that differ in it had different budgets, and are not ranked together.
        tuned: For a `train` key, how tuning draws it from the `tune` key of the same name.
        inherited: For a `train` key, whether a checkpoint fixes it or only gives its default.
        default_of: The keys that take this one's value through an interpolation.
    """

    needs: str = ""
    incidental: bool = False
    budget: bool = False
    tuned: Literal["choice", "log", "linear"] | None = None
    inherited: Literal["fixed", "default"] | None = None
    default_of: tuple[str, ...] = ()


@cache
def keys_of(settings: type[BaseModel]) -> dict[str, Key]:
    """Every dotted key in order. The keys of a group also need what the group needs."""
    keys = {}
    for name, field in settings.model_fields.items():
        keys[name] = own = next((each for each in field.metadata if isinstance(each, Key)), Key())
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            for inner, key in keys_of(field.annotation).items():
                keys[f"{name}.{inner}"] = replace(key, needs=f"{own.needs} {key.needs}")
    return keys
