"""Measured figures, each with its command, commit and hardware, kept in results.json."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from joblib import cpu_count

from lrgnn.core.files import write_atomically

ROOT = Path(__file__).parents[1]
FILE, OUT = ROOT / "benchmarks/results.json", ROOT / "outputs/results"
_KEPT = ["metric", "test", "validation", "control", "depth", "parameters", "seconds", "coverage"]
_KEPT += ["adopted", "members"]
Record = dict[str, Any]


class Records:
    """`runs` says, from any figure that is on record, whether its command is to be run."""

    def __init__(self, runs: Callable[[Record | None], bool]) -> None:
        self.runs, self.used = runs, list[Record]()

    def run(self, options: str) -> Record | None:
        """A run of the product. It resumes, and one that has finished is not made again."""
        words = shlex.split(options)

        def measure(out: Path) -> Record:
            _python("run.py", *map(os.path.expandvars, words), "logger=none", f"out='{out}'")
            result = json.loads((out / "result.json").read_text())
            return {key: result[key] for key in _KEPT if key in result}

        return self._figure(f"python run.py {options}", measure)

    def printed(self, *words: str) -> Record | None:
        def measure(out: Path) -> Record:
            if not (text := out.with_suffix(".txt")).exists():
                write_atomically(text, _python(*words, capture=True))
            return {"text": text.read_text()}

        return self._figure(f"python {' '.join(words)}", measure)

    def _figure(self, command: str, measure: Callable[[Path], Record]) -> Record | None:
        if self.runs(record := _stored().get(command)):
            out = OUT / re.sub(r"\W+", "-", command.removeprefix("python "))
            if not (origin := out.with_suffix(".json")).exists():  # A resumed run keeps its own.
                write_atomically(origin, json.dumps({"commit": _commit(), "hardware": _hardware()}))
            record = measure(out) | json.loads(origin.read_text())
            write_atomically(FILE, json.dumps(_stored() | {command: record}, indent=1) + "\n")
        self.used += [record] if record else []
        return record


def _stored() -> dict[str, Record]:
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def _python(*words: str, capture: bool = False) -> str:
    output, source = subprocess.PIPE if capture else None, {"PYTHONPATH": str(ROOT / "src")}
    how: Any = {"cwd": ROOT, "env": os.environ | source, "stdout": output, "text": True}
    return subprocess.run([sys.executable, *words], check=True, **how).stdout


def _commit() -> str:
    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    changes = git("status", "--porcelain", "src", "conf")
    return git("rev-parse", "--short", "HEAD") + (" with changes" if changes else "")


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"^(.*?)\s*: (.*)", info.read_text(), re.M)) if info.exists() else {}
    name = fields.get("model name") or platform.processor()
    name += (
        f" (family {fields['cpu family']}, model {fields['model']})" if "model" in fields else ""
    )
    return f"{cpu_count(only_physical_cores=True)} cores of {name}"
