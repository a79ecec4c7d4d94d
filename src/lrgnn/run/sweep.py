"""A sweep's folder: the jobs that belong in it, those that failed, and the closing report."""

import hashlib
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from lrgnn.core.errors import UserError
from lrgnn.core.files import RESULT, RUN_RECORD, SWEEP_RECORD, read_json, write_json
from lrgnn.run.damage import is_damaged

_MAX_NAME = 120


@dataclass(frozen=True)
class Sweep:
    folder: Path

    @contextmanager
    def opened(self, keys: Sequence[str], jobs: Sequence[Sequence[str]]) -> Iterator[None]:
        """Hold the folder for these jobs, each a list of overrides; `keys` are those that vary."""
        record = self.folder / SWEEP_RECORD
        if record.exists() and is_damaged(record) and any(self.folder.glob(f"*/{RUN_RECORD}")):
            print(f"Note: {record} was damaged, and is made again.")
            record.unlink()
        if record.exists():  # Its keys name the folders of the jobs that are done.
            earlier = read_json(record)["keys"]
            if new := [key for key in keys if key not in earlier]:
                raise UserError(
                    f"The sweep in {self.folder} does not vary {new[0]}. Choose another out=; "
                    "command=report on the folder above both gathers them."
                )
            keys = earlier
        names = [_job_name(job, keys) for job in jobs]
        if len(set(names)) < len(names):
            raise UserError(f"The sweep has the job {max(names, key=names.count)} twice.")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".sweep.lock", blocking=False).acquire()
        except Timeout:
            raise UserError(f"Another sweep is working in {self.folder}.") from None
        with lock:
            new_group = f"{self.folder.resolve().name[:100]}-{uuid.uuid4().hex[:6]}"
            group = self.group if record.exists() else new_group
            write_json(record, {"group": group, "keys": keys, "jobs": names})
            for name in names:
                self.clear_failure(name)
            yield

    @property
    def group(self) -> str:
        return read_json(self.folder / SWEEP_RECORD)["group"]

    @property
    def jobs(self) -> list[str]:
        return read_json(self.folder / SWEEP_RECORD)["jobs"]

    def job_name(self, overrides: Sequence[str]) -> str:
        return _job_name(overrides, read_json(self.folder / SWEEP_RECORD)["keys"])

    def job_folder(self, name: str) -> Path:
        """A name that needs no quotes on a command line; a digest keeps altered ones apart."""
        plain = name.replace("=", "-").replace(" ", "_")
        safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", plain)[:_MAX_NAME]
        # Only here can the folder's name be read back, on file systems that ignore case too.
        if safe != plain or not re.fullmatch(r"([a-z_.]+=[a-z0-9_.]+ ?)+|run", name):
            safe += "-" + hashlib.sha256(name.encode()).hexdigest()[:6]
        return self.folder / safe

    def record_failure(self, name: str, reason: str) -> None:
        write_json(self._failure(name), {"reason": reason})

    def clear_failure(self, name: str) -> None:
        self._failure(name).unlink(missing_ok=True)

    def problems(self) -> dict[str, str]:
        """Each job that has no result from this sweep, with the reason."""
        found = {}
        for name in self.jobs:
            if self._failure(name).exists():
                found[name] = "failed: " + read_json(self._failure(name))["reason"]
            elif not (self.job_folder(name) / RESULT).exists():
                started = (self.job_folder(name) / RUN_RECORD).exists()
                found[name] = "unfinished" if started else "missing"
        return found

    def _failure(self, name: str) -> Path:
        return self.folder / ".failures" / f"{self.job_folder(name).name}.json"


def _job_name(overrides: Sequence[str], keys: Sequence[str]) -> str:
    varying = [override for override in overrides if override.partition("=")[0] in keys]
    return " ".join(sorted(varying)) or "run"
