"""The command line.

Nothing here imports torch until the settings have been checked, so that --help and a typing
mistake are answered at once.
"""

import logging
import os
import signal
import sys

import hydra

from lrgnn.cli.job import exit_on_user_error, launch
from lrgnn.config.builtins import CONF
from lrgnn.config.compose import with_implied
from lrgnn.core.errors import Interrupted
from lrgnn.core.processes import exit_quickly, keep_freed_memory, stop_on_signals


def main() -> None:
    stop_on_signals()
    exit_quickly()
    keep_freed_memory()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves its errors to us.
    # Read as torch loads. Its threads spin for milliseconds on a partner that has lost its core.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # news of its font cache
    # Hydra refuses options on both sides of -m.
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))
    if any(word in ("-c", "--cfg") for word in sys.argv[1:]):
        sys.argv.append("--resolve")
    try:
        with exit_on_user_error():
            places = [n for n, word in enumerate(sys.argv) if n and "=" in word and word[0] != "-"]
            if places:
                typed = [sys.argv[place] for place in places]
                sys.argv[places[0] : places[0]] = with_implied(typed)[: -len(typed)]
            hydra.main(str(CONF), "config", version_base="1.3")(launch)()
    except Interrupted as stop:
        number = signal.Signals(stop.args[0])
        print(f"Stopped by {number.name}. Run again with its out= to resume.", file=sys.stderr)
        sys.exit(128 + number)
