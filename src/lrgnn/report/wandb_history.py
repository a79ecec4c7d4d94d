"""The rows that a run gives W&B. They are kept on disk, since a killed client loses its last."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from lrgnn.core.files import append_line, read_lines, write_atomically


class History:
    """A row's place in the file is its step in W&B, through all attempts at the run."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "state" / "wandb.log"
        self.earlier = read_lines(self._path)
        # without a line that was cut short
        write_atomically(self._path, "".join(f"{json.dumps(row)}\n" for row in self.earlier))
        self._last_epochs = {row["axis"]: row["epoch"] for row in self.earlier}
        self._count = len(self.earlier)

    def has(self, axis: str, epoch: int) -> bool:
        return epoch <= self._last_epochs.get(axis, 0)

    def add(self, row: dict[str, Any]) -> int:
        """Returns its step."""
        append_line(self._path, row)
        self._count += 1
        return self._count - 1

    def steps_held_offline(self, own_part: Path) -> int:
        """By the files of the earlier attempts, as W&B's own viewer reads them."""
        held = 0
        for part in self._folder.glob("wandb/*run-*"):
            if part.samefile(own_part):
                continue
            words = sys.executable, "-m", "wandb", "leet", "summary", part
            done = subprocess.run(words, capture_output=True)
            steps = done.returncode == 0 and json.loads(done.stdout)["history_keys"].get("_step")
            if steps:
                held = max(held, int(steps["last"]) + 1)
            else:  # `wandb sync` would stop at it, and upload none of the later parts.
                part.rename(part.with_name(part.name.replace("run-", "empty-")))
        return held
