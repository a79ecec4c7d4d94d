"""The settings that a run stored, and resuming it under them."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS, stated
from lrgnn.config.schema import INCIDENTAL, Config, flatten, parse_config, unflatten
from lrgnn.config.settings import CODE_KEYS
from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, names_in

# Inputs that are stored by their content. Like the data, they must be given again.
BY_CONTENT = "architecture", "protocol.splits"
# A choice from a group is known by these keys. The rest of its file is defaults, which may change.
_IDENTITY = {
    "dataset": ("dataset.source", "dataset.name"),
    "block": ("model.block",),
    **{group: (f"{group}.name",) for group in ("model", "search", "protocol")},
}
RECIPES = "experiment", "tune"  # groups that have no such key


def stored_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run's settings, flat, with the keys that came after it or that it did not record."""
    flat = {group: [name] for group, name in USUAL_OPS.items()} | flatten(settings)
    for prefix, group in Config.model_fields.items():
        kind: Any = group.annotation
        fields = getattr(kind, "model_fields", {}).items()
        defaults = {name: field.default for name, field in fields if not field.is_required()}
        if hasattr(kind, "builtin") and f"{prefix}.{TARGET}" not in flat:
            builtin = kind.builtin(flat.get(f"{prefix}.{kind.name_key}"))
            # Before format 4, only the values that differed from their file were recorded.
            defaults |= {name: value for name, value in builtin.items() if name not in CODE_KEYS}
        for name, value in defaults.items():
            if not any(_under(key, f"{prefix}.{name}") for key in flat):
                flat |= flatten({f"{prefix}.{name}": to_jsonable_python(value)})
    return flat


def resumed(config: Config, record: Mapping[str, Any], origin: str) -> tuple[Config, list[str]]:
    """The stored settings where the user typed nothing else, and what that changed."""
    skipped = *BY_CONTENT, *INCIDENTAL
    earlier, now = (
        {key: value for key, value in stored_settings(each).items() if not _under(key, *skipped)}
        for each in (record["settings"], config.decisive())
    )
    changed = [key for key in earlier | now if earlier.get(key) != now.get(key)]
    if not changed:
        return config, []
    typed = list(_typed_keys(config.typed, record.get("recipes", {})))
    refuse_changes(earlier, {k: now.get(k) for k in changed if _under(k, *typed)}, origin)
    values = flatten(config.model_dump(exclude={"typed"}))
    if "variant" in changed and "variant" in earlier:  # Stored, it is its name alone.
        values["variant.name"] = earlier.pop("variant")
    values = {key: value for key, value in values.items() if key not in changed}
    values |= {key: earlier[key] for key in changed if key in earlier}
    stored = parse_config(unflatten(values) | {"typed": config.typed})
    config.trusted.check(names_in(stored.model_dump()), origin)
    return stored, changed


def refuse_changes(earlier: Mapping[str, Any], now: Mapping[str, Any], origin: str) -> None:
    changes = [
        f"{k} was {earlier.get(k)} and is now {v}" for k, v in now.items() if earlier.get(k) != v
    ]
    if changes:
        shown = "; ".join(changes[:3]) + ("; and more" if len(changes) > 3 else "")
        raise UserError(
            f"{origin} holds a run with a different configuration: {shown}. "
            "Repeat its command, or choose another out=."
        )


def _typed_keys(typed: Mapping[str, str], recipes: Mapping[str, str]) -> Iterator[str]:
    for key, value in typed.items():
        if key in RECIPES:
            yield from flatten({} if recipes.get(key) == value else stated(key, value))
        elif key.startswith("block."):
            yield key.replace("block.", "classes.block.own.", 1)
        elif (group := key.partition(".")[0]) in OP_GROUPS:
            yield from (group, f"classes.{key}")
        else:
            yield from _IDENTITY.get(key, [key])


def _under(key: str, *prefixes: str) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)
