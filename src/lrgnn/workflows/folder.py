"""A run's folder: who may write in it, and whether it belongs to this configuration."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lrgnn.config import stored_settings
from lrgnn.errors import UserError
from lrgnn.files import MODEL, RESULT, RUN_RECORD, SWEEP_RECORD, read_json, write_json

WHOLE = "run"  # the role of a process that has the folder to itself
_OUTPUTS = (
    *(RESULT, MODEL, "splits.json", "report.html"),
    *("architecture.json", "architecture.png", "alpha.csv", "alpha.png"),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = (path / RUN_RECORD).parent

    @property
    def run_id(self) -> str:
        return read_json(self.path / RUN_RECORD)["id"]

    @contextmanager
    def claimed(self, role: str, settings: Mapping[str, Any], data: str) -> Iterator[None]:
        """Hold the folder as a whole, or as one part of a spread run beside other parts.

        `settings` is all that decides the result, and `data` is the dataset's fingerprint.
        """
        self._refuse_foreign_folder()
        locks = self.state / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        own = FileLock(locks / f"{role}.lock")
        with FileLock(self.state / "entry.lock"):
            rivals = set(locks.glob("*.lock")) if role == WHOLE else {locks / f"{WHOLE}.lock"}
            if any(_is_held(path) for path in rivals | {Path(own.lock_file)}):
                raise UserError(
                    f"Another process is working in {self.path}. "
                    "Wait for it or stop it, or choose another out=."
                )
            self._check_or_record(stored_settings(settings), data)
            own.acquire()
        try:
            if role == WHOLE:
                # A kill during a write leaves these.
                for leftover in *self.path.glob(".*.partial"), *self.state.rglob(".*.partial"):
                    leftover.unlink()
            yield
        finally:
            own.release()

    def _refuse_foreign_folder(self) -> None:
        if self.path.is_file():
            raise UserError(f"out={self.path} is a file, not a folder.")
        if (self.path / RUN_RECORD).exists():
            return
        for name in SWEEP_RECORD, *_OUTPUTS:
            if (self.path / name).exists():
                raise UserError(
                    f"{self.path} holds {name}, which is not from this run. Choose another out=."
                )

    def _check_or_record(self, settings: dict[str, Any], data: str) -> None:
        record = self.path / RUN_RECORD
        if not record.exists():
            write_json(record, {"id": uuid.uuid4().hex[:12], "settings": settings, "data": data})
            return
        saved = read_json(record)
        earlier = stored_settings(saved["settings"])
        changes = [
            f"{key} was {earlier.get(key)} and is now {settings.get(key)}"
            for key in earlier | settings
            if earlier.get(key) != settings.get(key)
        ]
        if changes:
            shown = "; ".join(changes[:3]) + ("; and more" if len(changes) > 3 else "")
            raise UserError(
                f"{self.path} holds a run with a different configuration: {shown}. "
                "Repeat its command, or choose another out=."
            )
        if saved["data"] != data:
            raise UserError(
                f"The data has changed since the run in {self.path} began. "
                "Restore it, or choose another out=."
            )


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
