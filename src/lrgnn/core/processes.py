"""How processes start and end: quickly, promptly on a signal, and never after their parent."""

import atexit
import ctypes
import gc
import importlib
import os
import platform
import signal
import sys
import threading
import time
import warnings
from typing import Any

from lrgnn.core.errors import Interrupted

_WATCH_SECONDS = 0.2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_keeping: list[ctypes.CDLL] = []  # glibc, once it has been told to keep freed memory


def stop_on_signals() -> None:
    """Nothing needs saving first: the files on disk are fit to resume from at every moment."""
    usual_hook, is_lost = sys.unraisablehook, threading.Event()
    asked: list[int] = []

    def interrupt(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait for the clean-up
        asked.append(number)
        raise Interrupted(number)

    def notice(unraisable: Any) -> None:
        """Python swallows what a finalizer raises, so this only sets a flag."""
        if isinstance(unraisable.exc_value, Interrupted):
            signal.signal(asked[-1], interrupt)
            is_lost.set()
        else:
            usual_hook(unraisable)

    def send_again() -> None:
        while is_lost.wait():
            time.sleep(0.01)  # until the finalizer has ended
            is_lost.clear()
            os.kill(os.getpid(), asked[-1])

    sys.unraisablehook = notice
    threading.Thread(target=send_again, daemon=True).start()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, interrupt)


def load_libraries() -> None:
    """Collections would take a fifth of this time, and walk all that it loads ever after."""
    if "pytorch_lightning" in sys.modules:  # Freezing again would keep an earlier job's garbage.
        return
    gc.disable()
    for library in "torch_geometric.nn", "sklearn.model_selection", "pytorch_lightning":
        importlib.import_module(library)
    gc.freeze()
    gc.enable()


def exit_quickly() -> None:
    """Python's last collection would walk all that torch has loaded, for two seconds."""
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """Stop glibc from returning activations to the kernel, to be faulted in again next step.

    This cannot be undone, so it is only for processes of our own.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        _keeping[:] = [libc]


def release_freed_memory() -> None:
    """Between jobs, or each process would hold its own peak for the rest of the run."""
    for libc in _keeping:
        libc.malloc_trim(0)


def tied_workers(**options: Any) -> Any:
    """A joblib backend whose workers end with this process."""
    from joblib.parallel import LokyBackend  # not at the top: --help must not wait for it

    # loky renews a worker that has grown, which is harmless: ours keep their memory on purpose.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return LokyBackend(initializer=_start_worker, initargs=(os.getpid(),), **options)


def _start_worker(parent: int) -> None:
    keep_freed_memory()
    follow_parent(parent)
    load_libraries()


def follow_parent(parent: int) -> None:
    exit_quickly()
    # A terminal sends Ctrl-C, and Slurm its warnings, to every process. The parent answers for all.
    for name in "SIGINT", "SIGTERM", "SIGUSR2":
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
