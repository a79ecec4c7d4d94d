"""Which lrgnn this is."""

import hashlib
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

VERSION = "0.5.0"
_PACKAGE = Path(__file__).parents[1]


@cache
def source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.relative_to(_PACKAGE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]


@cache
def commit() -> str | None:
    """None unless it runs from a git checkout."""
    if (git := _PACKAGE.parents[1] / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            words = "git", f"--git-dir={git}", "rev-parse", "HEAD"
            return subprocess.check_output(words, text=True, stderr=subprocess.DEVNULL).strip()
    return None
