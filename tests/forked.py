"""`python run.py` in a process of its own, without the seconds that importing torch takes.

This file is also a server, which loads the libraries once and forks for each command.
"""

import atexit
import functools
import io
import json
import os
import resource
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


def skip_pictures(replace):
    """They take most of a tiny run. `replace` is `setattr` or its like."""
    from matplotlib.figure import Figure
    from PIL import Image

    from lrgnn.report import plots
    from lrgnn.run import outputs

    Image.new("1", (1, 1)).save(dot := io.BytesIO(), "png")
    replace(Figure, "savefig", lambda _, file, **__: file.write(dot.getvalue()))
    for name in "alpha", "search", "connections", "architecture", "predictions":
        replace(outputs, f"draw_{name}", lambda *_: dot.getvalue())
    for name in "curves", "influence":
        replace(plots, f"draw_{name}", lambda *_: dot.getvalue())


class Forked:
    """One command, which leads its own process group. The `with` block ends with its end."""

    def __init__(self, *words, pictures=False, largest_file=resource.RLIM_INFINITY):
        self._server, self._streams = _server(), tempfile.TemporaryDirectory()
        self.returncode = None
        request = {"words": [*map(str, words)], "pictures": pictures, "largest_file": largest_file}
        request |= {"cwd": str(Path.cwd()), "env": dict(os.environ), "streams": self._streams.name}
        self._server.stdin.write(json.dumps(request).encode() + b"\n")
        self.pid = int(self._server.stdout.readline())

    def wait(self, seconds=240):
        """The exit status, or None if it still runs after that time."""
        if self.returncode is None and select.select([self._server.stdout], [], [], seconds)[0]:
            self.returncode = int(self._server.stdout.readline())
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.wait(0) is None:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()
        with self._streams as folder:
            self.stdout, self.stderr = (Path(folder, name).read_text() for name in "12")


def forked(*words, **how):
    """A command that has ended, with its `returncode`, `stdout` and `stderr`."""
    with Forked(*words, **how) as process:
        process.wait()
    return process


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    server = subprocess.Popen([sys.executable, __file__], **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    """It returns only in a fork, with that fork's request."""
    from lrgnn.core.processes import load_libraries

    load_libraries()
    import lrgnn.run.command  # noqa: F401

    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _run(words, pictures, largest_file, cwd, env, streams):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in 1, 2:
        os.dup2(os.open(f"{streams}/{number}", os.O_WRONLY | os.O_CREAT), number)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if not pictures:
        skip_pictures(setattr)
    from lrgnn.cli import main

    sys.argv[:] = "run.py", *words
    main()


if __name__ == "__main__":
    _run(**_serve())
