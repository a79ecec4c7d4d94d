"""Files that are either whole or absent, and carry the version of their format."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lrgnn.core.errors import UserError

FORMAT = 5  # It is written, and every earlier one is read too.
MAX_INPUT_BYTES = 2 * 2**30  # of a file that is read whole
DIGEST = "weights_sha256"  # in the JSON file that describes those weights
MODEL = "model"
RESULT = "result.json"  # written last: a run that has it is finished
RUN_RECORD = Path("state", "run.json")  # written first: a folder that has it is a run
SWEEP_RECORD = "sweep.json"


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Replace `path` in one step, so that a kill or a full disk leaves its old content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename not in (None, str(partial)):  # It is about what was being read.
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def write_atomically(path: Path, content: str | bytes | memoryview) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False, allow_nan=False)
    write_atomically(path, text + "\n")


def append_line(path: Path, content: Mapping[str, Any]) -> None:
    """Add to a log of progress, at a cost that does not grow with its length."""
    with path.open("a") as file:
        print(json.dumps(content), file=file)


def read_lines(path: Path, known: int = 0) -> list[Any]:
    """Those after the first `known`. A line that is still being written, or damaged, ends them."""
    lines = []
    with suppress(FileNotFoundError, ValueError):
        for line in path.read_text().split("\n")[known:-1]:
            lines.append(json.loads(line))
    return lines


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
    return check_format(content, path)


def check_format(content: Any, path: Path) -> dict[str, Any]:
    """Return what `write_json` was given, or refuse a file that this version cannot read."""
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise UserError(f"{path} was not written by lrgnn: it has no 'format' number.")
    if content["format"] > FORMAT:
        raise UserError(
            f"{path} has format {content['format']}, and this lrgnn reads up to {FORMAT}. "
            "Upgrade lrgnn."
        )
    return {key: value for key, value in content.items() if key != "format"}


def architecture_file(source: str) -> Path | None:
    """The file that `architecture=` names, if it names one or a run's folder."""
    path = Path(source).expanduser()
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it takes a name that is too long
        path /= "architecture.json"
    return path if os.path.isfile(path) else None  # noqa: PTH113
