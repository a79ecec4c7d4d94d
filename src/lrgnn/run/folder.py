"""A run's folder: who may write in it, and whether it fits this configuration."""

import ast
import hashlib
import inspect
import math
import shutil
import sys
import tempfile
import textwrap
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lrgnn.config.schema import Config
from lrgnn.config.stored import RECIPES, refuse_changes, resumed, stored_settings
from lrgnn.core.errors import UserError
from lrgnn.core.files import (
    MODEL,
    RESULT,
    RUN_RECORD,
    SWEEP_RECORD,
    read_json,
    write_atomically,
    write_json,
)
from lrgnn.core.origin import VERSION, source_digest
from lrgnn.core.ownership import STAGING, Outputs
from lrgnn.core.specs import Spec, names_in, resolve
from lrgnn.data.graphs import Graphs

_LIBRARIES = "builtins", "lrgnn.", "torch.", "torch_", "pytorch_lightning.", "lightning"
_COPY = "run.copy.json"
WHOLE = "run"  # the role of a process that has the folder to itself
_PICTURES = "architecture", "alpha", "search", "range"
_OUTPUTS = (
    *(RESULT, f"{MODEL}/model.json", f"{MODEL}/weights.safetensors", "splits.json", "report.html"),
    *("predictions.csv", "leaderboard.csv", "architecture.json", "alpha.csv", "alpha.html"),
    *(f"{name}.{kind}" for name in _PICTURES for kind in ("png", "pdf")),
)
_PARTIAL = f".*.{'[0-9a-f]' * 8}.partial"


class RunFolder:
    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self.path, self.state = path, (path / RUN_RECORD).parent
        self.outputs = Outputs(path, self.state / "written", overwrite)
        self.notes: list[str] = []  # on what was found damaged

    @property
    def run_id(self) -> str:
        return read_json(self.path / RUN_RECORD)["id"]

    def resumed(self, config: Config) -> tuple[Config, list[str]]:
        """The settings of the run that is here, if any, and the keys in which they differ."""
        record, copy = self.path / RUN_RECORD, self.state / _COPY
        if not record.is_file():
            return config, []
        from lrgnn.run.damage import is_damaged

        if is_damaged(record) and (self.state / "locks").is_dir():
            if copy.is_file() and not is_damaged(copy):
                write_atomically(record, copy.read_bytes())
                self.notes.append(f"{record} was damaged, and is restored from its copy")
            else:  # Nothing says any more what the rest was made from.
                self._set_aside("damaged-", f"{record} was damaged, so the run starts again")
                return config, []
        return resumed(config, read_json(record), str(self.path))

    def is_finished(self, config: Config) -> bool:
        """command=run continues where command=search ended, and a longer time limit too."""
        if not (self.path / RESULT).exists():
            return False
        result = read_json(self.path / RESULT)
        limits = (each or math.inf for each in (config.time_limit, result.get("time_limit")))
        is_whole = not result.get("stopped") and next(limits) <= next(limits)
        return is_whole and (config.command == "search" or "test" in result)

    @contextmanager
    def claimed(self, role: str, record: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder as a whole, or as one part of a spread run beside other parts.

        `record` has the `settings` that decide the result, the `data`'s fingerprint, and what
        the user `typed`; and for a refit, the `source` of the data.
        """
        self._refuse_foreign_folder()
        locks = self.state / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        own = FileLock(locks / f"{role}.lock")
        with FileLock(self.state / "entry.lock"):
            others = set(locks.glob("*.lock")) if role == WHOLE else {locks / f"{WHOLE}.lock"}
            if any(_is_held(path) for path in others | {Path(own.lock_file)}):
                raise UserError(
                    f"Another process is working in {self.path}. "
                    "Wait for it or stop it, or choose another out=."
                )
            has_begun = (self.path / RUN_RECORD).exists()
            self._check_or_record(**record)
            if not self.outputs.ledger.exists():
                self.outputs.adopt(filter(Path.is_file, map(self.path.joinpath, _OUTPUTS)))
            if has_begun:
                from lrgnn.run.damage import repair

                self.notes += repair(self.path)
            own.acquire()
        try:
            if role == WHOLE:
                # A kill during a write leaves these.
                for leftover in *self.path.glob(_PARTIAL), *self.state.rglob(_PARTIAL):
                    leftover.unlink()
                for leftover in self.path.glob(f"{STAGING}*"):
                    shutil.rmtree(leftover)
            yield
        finally:
            own.release()

    def check_outputs(self) -> None:
        self.outputs.check(*_OUTPUTS)

    def _refuse_foreign_folder(self) -> None:
        if self.path.is_file():
            raise UserError(f"out={self.path} is a file, not a folder.")
        if (self.path / SWEEP_RECORD).exists():
            raise UserError(
                f"{self.path} holds {SWEEP_RECORD}, and is no run. Choose another out=."
            )
        if (self.path / RUN_RECORD).exists():
            return
        taken = [name for name in _OUTPUTS if (self.path / name).exists()]
        if self.state.exists() and not self._has_only_begun():
            taken.append(self.state.name)
        if taken and not self.outputs.overwrite:
            raise UserError(
                f"{self.path} holds {taken[0]}, which is not from this run. "
                "Choose another out=, or add overwrite=true."
            )
        if taken:
            self._set_aside("replaced-", f"{self.path} held {taken[0]}")

    def _has_only_begun(self) -> bool:
        """A run that was killed before it wrote its record leaves its locks."""
        names = (each.name for each in self.state.glob("*") if not each.match(_PARTIAL))
        return self.state.is_dir() and set(names) <= {"locks", "entry.lock"}

    def _set_aside(self, prefix: str, why: str) -> None:
        aside = Path(tempfile.mkdtemp(prefix=prefix, dir=self.path))
        for name in self.state.name, *_OUTPUTS:
            if (self.path / name).exists():
                (aside / name).parent.mkdir(exist_ok=True)
                (self.path / name).rename(aside / name)
        self.notes.append(f"{why}; the earlier files are in {aside}")

    def _check_or_record(
        self,
        settings: Mapping[str, Any],
        data: str,
        typed: Mapping[str, str],
        source: Mapping[str, Any],
        code: Mapping[str, str],
        names: str = "",
    ) -> None:
        record, now = self.path / RUN_RECORD, stored_settings(settings)
        if not record.exists():
            recipes = {group: typed[group] for group in RECIPES if group in typed}
            content = {"id": uuid.uuid4().hex[:12], "settings": now, "recipes": recipes}
            content |= {"data": data, "names": names, "source": source, "code": code}
            content["lrgnn"] = {VERSION: source_digest()}
            for path in record, self.state / _COPY:
                write_json(path, content)
            return
        saved = read_json(record)
        earlier = stored_settings(saved["settings"])
        refuse_changes(earlier, dict.fromkeys(earlier) | now, str(self.path))
        changed = f"has changed since the run in {self.path} began."
        changed += " Restore it, or choose another out=."
        # A later version goes on with an earlier one's runs, but an edit makes no such promise.
        if saved.get("lrgnn", {}).get(VERSION, source_digest()) != source_digest():
            raise UserError(f"The source code of lrgnn {changed}")
        for name, digest in code.items():
            if saved.get("code", {}).get(name, digest) != digest:
                raise UserError(f"The code of {name} {changed}")
        if saved["data"] != data:
            raise UserError(f"The data {changed}")
        if saved.get("names", names) != names:
            raise UserError(f"A name among the data's columns, ids or targets {changed}")


def run_record(config: Config, graphs: Graphs, architecture: Any, splits: str | None) -> Spec:
    settings = config.decisive() | {"architecture": architecture}
    settings["protocol"] |= {"splits": splits}
    source = {key: getattr(config.dataset, key) for key in ("path", "url", "column", "vectors")}
    source["checkpoint"] = config.checkpoint
    for key in "path", "vectors", "checkpoint":
        if source[key] and (path := Path(source[key]).expanduser()).exists():
            source[key] = str(path.resolve())
    shaping = config.model_dump(exclude={"callbacks", "logger", "dataset", "trainer"})
    names = names_in([shaping, config.dataset.transforms])
    code = {name: digest for name in names if (digest := _code_digest(name))}
    data = {"data": graphs.fingerprint(), "names": graphs.names_digest()}
    return data | {"settings": settings, "typed": config.typed, "source": source, "code": code}


def _code_digest(name: str) -> str | None:
    """Of the user's own class with its bases, and all that they name in their modules."""
    waiting, sources = [resolve(name)], {}
    while waiting:
        thing = waiting.pop()
        if not (inspect.isclass(thing) or inspect.isfunction(thing)) or thing in sources:
            continue
        if not thing.__module__.startswith(_LIBRARIES):
            with suppress(OSError, TypeError, SyntaxError):  # What was typed at a prompt has none.
                tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
                sources[thing], beside = ast.unparse(tree), vars(sys.modules[thing.__module__])
                named = [beside.get(n.id) for n in ast.walk(tree) if isinstance(n, ast.Name)]
                waiting += [n for n in named if getattr(n, "__module__", "") == thing.__module__]
                waiting += getattr(thing, "__bases__", ())
    return hashlib.sha256(repr([*sources.values()]).encode()).hexdigest()[:12] if sources else None


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
