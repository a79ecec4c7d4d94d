"""Write the end of reference.md from conf/: python docs/keys.py"""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from lrgnn.config.builtins import CONF
from lrgnn.config.compose import configure
from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import keys_of
from lrgnn.core.errors import as_typed

PAGE = Path(__file__).with_name("reference.md")
MARK = "<!-- From here on, `make docs` writes this page from conf/. -->\n"
BUDGETS = "smoke", "brief", "standard", "paper"
_KEYS = "These are the defaults on the named graph datasets. `--help` also lists the plainer keys."


def settings(*options: str) -> dict[str, Any]:
    return flatten(configure("dataset=nci1", *options).model_dump(mode="json"))


def comments() -> Iterator[tuple[str, str]]:
    """Each key of config.yaml and the bases that has a comment beside it, or right above it."""
    for path in CONF / "config.yaml", *sorted(CONF.glob("*/base.yaml")), CONF / "block/paper.yaml":
        lines = path.read_text().splitlines()
        is_global = path.parent == CONF or "@package _global_" in lines[0]
        prefix, group, above = "" if is_global else f"{path.parent.name}.", "", ""
        for line in dropwhile(lambda line: line.startswith("#"), lines):
            if comment := re.fullmatch(r" *# (.*)", line):
                above = f"{above} {comment[1]}".strip()
                continue
            if found := re.fullmatch(r"(  )?(\w+):(.*?)(?: +# (.*))?", line):
                group = group if found[1] else found[2]
                if words := found[4] or above:
                    yield prefix + (f"{group}.{found[2]}" if found[1] else group), words
            above = ""


def generated() -> str:
    lines = ["", "| Group | Options |", "| --- | --- |"]
    for folder in sorted(CONF.glob("*/")):
        names = sorted(path.stem for path in folder.glob("*.yaml"))
        names = [name for name in names if name not in ("base", "own", "memory", "memory_nodes")]
        if names and folder.name != "dataset":
            lines.append(f"| `{folder.name}` | {', '.join(names)} |")
    lines += ["", "## Budgets", ""]
    lines += ["These are the counts for the named graph datasets. `conf/budget/` has the others."]
    lines += ["", f"| Key | {' | '.join(BUDGETS)} |", "| --- " * 5 + "|"]
    budgets = [settings(f"budget={name}") for name in BUDGETS]
    for key in (name for name, each in keys_of(Config).items() if each.budget):
        if len(set(values := [as_typed(each[key]) for each in budgets])) > 1:
            lines.append(f"| `{key}` | {' | '.join(values)} |")
    lines += ["", "## Keys", "", _KEYS]
    lines += ["", "| Key and default | Meaning |", "| --- | --- |"]
    defaults = settings() | {"out": None}
    for key, words in comments():
        if key in defaults:
            lines.append(f"| `{key}={as_typed(defaults[key])}` | {words} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + generated())
