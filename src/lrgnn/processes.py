"""How processes start and end: quickly, promptly on a signal, and never after their parent."""

import atexit
import gc
import importlib
import os
import signal
import sys
import threading
import time
import warnings
from functools import partial

from lrgnn.errors import Interrupted

_WATCH_SECONDS = 0.2


def stop_on_signals() -> None:
    """Nothing needs saving first: the files on disk are fit to resume from at every moment."""

    def interrupt(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait for the clean-up
        raise Interrupted(number)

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


def tie_workers_to_this_process() -> None:
    """Applies to every joblib pool from now on, and so to that of Hydra's launcher too."""
    from joblib import parallel  # not at the top: --help must not wait for it

    # loky renews a worker that has grown, which is harmless: ours keep their memory on purpose.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    backend = partial(parallel.LokyBackend, initializer=_follow_parent, initargs=(os.getpid(),))
    parallel.register_parallel_backend("loky", backend)


def _follow_parent(parent: int) -> None:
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
    load_libraries()
