"""Files for the user. None that someone else wrote or changed is lost without overwrite=true."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lrgnn.core.errors import UserError
from lrgnn.core.files import file_digest, write_atomically

STAGING = ".lrgnn-staging-"


@dataclass(frozen=True)
class Outputs:
    """One command's files in a folder. Its `ledger` has the digest with which each was written."""

    folder: Path
    ledger: Path
    overwrite: bool

    @classmethod
    def of(cls, command: str, folder: Path, overwrite: bool) -> Self:
        return cls(folder, folder / ".lrgnn" / command, overwrite)

    def check(self, *names: str) -> None:
        """Call it before any long work."""
        for name in names:
            if (path := self.folder / name).is_dir():
                raise UserError(f"{path} is a folder. Move it, or write somewhere else.")
            if path.exists() and not self.overwrite and not self._is_ours(name):
                known = self._record(name).exists()
                why = (
                    "has been changed since lrgnn wrote it"
                    if known
                    else "was not written by this command"
                )
                raise UserError(f"{path} {why}. Write somewhere else, or add overwrite=true.")

    def adopt(self, files: Iterable[Path]) -> None:
        """Those of a release that kept no ledger."""
        self.ledger.mkdir(parents=True, exist_ok=True)
        for file in files:
            write_atomically(self._record(file.relative_to(self.folder)), file_digest(file))

    @contextmanager
    def staged(self, head: str = "", stale: Iterable[str] = ()) -> Iterator[Path]:
        """A folder to write in. Its files take their places once all are complete.

        `head` is the file through which the others are opened. It is absent while they change, so
        a kill leaves no mixture that looks whole. The `stale` files go, unless written anew.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=STAGING, dir=self.folder) as name:
            yield (staging := Path(name))
            files = filter(Path.is_file, staging.rglob("*"))
            digests = {str(file.relative_to(staging)): file_digest(file) for file in files}
            present = {name: self._digest(name) for name in digests}
            changed = [name for name in digests if digests[name] != present[name]]
            gone = set(stale) - digests.keys()
            self.check(*changed, *gone)
            for name, digest in digests.items():  # After a kill it has either content.
                write_atomically(self._record(name), f"{digest} {present[name]}")
            if len(changed) > 1 and head in digests:
                changed = [*(name for name in changed if name != head), head]
                gone.add(head)
            for name in gone:
                (self.folder / name).unlink(missing_ok=True)
            for name in changed:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(self.folder / name)
                write_atomically(self._record(name), digests[name])

    def _record(self, name: str | Path) -> Path:
        return self.ledger / f"{name}.sha256"  # so that no search for the file itself finds it

    def _digest(self, name: str) -> str:
        return file_digest(path) if (path := self.folder / name).is_file() else ""

    def _is_ours(self, name: str) -> bool:
        record = self._record(name)
        return record.is_file() and self._digest(name) in record.read_text().split()
