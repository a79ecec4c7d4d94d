"""Finding the damaged files of a run, so that their pieces of work are done again."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import safetensors

from lrgnn.core.files import DIGEST, MODEL, RESULT, file_digest

_STAGES = "search", "tune", "evaluate", "seconds"
_OURS = re.compile(
    r"(seed|candidate|trial|fold|threads|outer|run|tune|kernel|members|features).*\.(json|pt|safetensors)"
)


def repair(folder: Path) -> list[str]:
    """Files are written whole or not at all, so this is about crashes, copies and full disks."""
    notes = []
    for path in [each for each in _files(folder) if each.exists() and is_damaged(each)]:
        notes.append(f"{path} was damaged, and that piece is done again")
        marker = path.with_name(path.name.split(".")[0] + ".json")  # of its job, as finished
        for each in filter(
            Path.exists, [path, folder / RESULT if path.parent.name == MODEL else marker]
        ):
            if each.is_relative_to(folder / "state"):
                each.unlink()
            else:  # The user may have meant the change.
                each.replace(f"{each}.damaged")
    for journal in (folder / "state").rglob("journal.log"):
        lines = journal.read_bytes().splitlines(keepends=True)
        whole = next((n for n, line in enumerate(lines) if not _is_json(line)), len(lines))
        if whole < len(lines) or not lines:
            notes.append(f"{journal} was cut short, and its last trials are proposed again")
            journal.write_bytes(b"".join(lines[:whole]))
    return notes


def is_damaged(path: Path) -> bool:
    if path.suffix == ".json":
        return not _is_json(path.read_bytes())
    if path.suffix == ".pt":
        try:
            with zipfile.ZipFile(path) as archive:
                return archive.testzip() is not None
        except zipfile.BadZipFile:
            return True
    try:
        with safetensors.safe_open(path, "numpy"):
            pass
    except safetensors.SafetensorError:
        return True
    record = (
        path.with_name("model.json") if path.parent.name == MODEL else path.with_suffix(".json")
    )
    if not record.exists() or not _is_json(record.read_bytes()):
        return False
    return json.loads(record.read_bytes()).get(DIGEST) not in (None, file_digest(path))


def _is_json(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content), dict)
    except ValueError:
        return False


def _files(folder: Path) -> Iterator[Path]:
    """Not the files of the user's callbacks, which lie in a folder for each fit."""
    state = folder / "state"
    yield from (folder / RESULT, folder / "splits.json", state / "search.json")
    yield from (folder / MODEL / name for name in ("model.json", "weights.safetensors"))
    for stage in _STAGES:
        for path in *state.glob(f"{stage}/*"), *state.glob(f"{stage}/outer*/*"):
            if _OURS.fullmatch(path.name):
                yield path
