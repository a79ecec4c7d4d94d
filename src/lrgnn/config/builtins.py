"""What lrgnn ships, read from conf/, which is the one place that lists it.

Stored files know these by name alone, so the private modules behind them are free to move.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from lrgnn.core.files import architecture_file, read_json

_PACKAGE = Path(__file__).parents[1]
# A wheel has conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
OP_GROUPS = "merge", "readout", "aggregator", "norm", "activation"
# These are decisions only when another set is chosen, so the paper's space stays as published.
USUAL_OPS = {"norm": "batch", "activation": "relu"}

PUBLISHED: dict[str, dict[str, str]] = yaml.safe_load((CONF / "published.yaml").read_bytes())


@cache
def stated(group: str, option: str) -> dict[str, Any]:
    """The settings that an option's own file states, placed as in the whole config."""
    path = CONF / group / f"{option}.yaml"
    text = path.read_text("utf-8") if os.path.isfile(path) else ""  # noqa: PTH113
    content = yaml.safe_load(text) or {}
    if group not in OP_GROUPS:
        content.pop("defaults", None)
    return content if text.startswith("# @package _global_") else {group: content}


@cache
def builtins(group: str, name_key: str = "name") -> dict[str, dict[str, Any]]:
    """Each name of the group, with what its file says."""
    names = sorted(path.stem for path in (CONF / group).glob("*.yaml") if path.stem != "base")
    options = {name: stated(group, name)[group] for name in names}
    if group in OP_GROUPS:
        names = list(dict.fromkeys([*options["all"]["defaults"], *options]))
        return {name: options[name][name] for name in names if name in options[name]}
    return {each[name_key]: each for each in options.values() if name_key in each}


def block_of(source: str | None) -> str | None:
    """The block that an architecture was found with. A scheme or a draw goes with any."""
    if source and (source.lower().replace("-", "_") in PUBLISHED["lrgnn"] or "||" in source):
        return "paper"
    if source and (path := architecture_file(source)):
        return "modern" if read_json(path).get("block") == "modern" else "paper"
    return None
