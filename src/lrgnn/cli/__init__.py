"""The command line: the only part that knows Hydra.

Nothing here imports torch until the settings have been checked, so that --help and a typing
mistake are answered at once.
"""

import logging
import os
import signal
import sys
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import OmegaConf

from lrgnn.cli.job import launch, run_folder, to_config
from lrgnn.cli.messages import exit_on_user_error
from lrgnn.config import Config
from lrgnn.errors import Interrupted
from lrgnn.processes import exit_quickly, stop_on_signals

_PACKAGE = Path(__file__).parents[1]
# A wheel has conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def configure(*overrides: str) -> Config:
    """The settings that these options give, in a program that may use Hydra itself."""
    shared = GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            return to_config(hydra.compose("config", list(overrides)))
    finally:
        GlobalHydra.instance().hydra = callers


def typed(key: str, value: object) -> str:
    """An option with a Python value, as it would be typed."""
    if isinstance(value, list | tuple):
        return f"{key}=[{','.join(typed('', each)[1:] for each in value)}]"
    if isinstance(value, str | os.PathLike):
        return f"{key}={QuotedString(os.fspath(value), Quote.single).with_quotes()}"
    return f"{key}={'null' if value is None else value}"


def main() -> None:
    stop_on_signals()
    exit_quickly()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves its errors to us.
    # Read as torch loads. Its threads spin for milliseconds on a partner that has lost its core.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # news of its font cache
    # Hydra refuses options on both sides of -m.
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))
    OmegaConf.register_new_resolver("run_folder", run_folder, replace=True, use_cache=True)
    try:
        with exit_on_user_error():
            hydra.main(str(CONF), "config", version_base="1.3")(launch)()
    except Interrupted as stop:
        number = signal.Signals(stop.args[0])
        print(f"Stopped by {number.name}. Run again with its out= to carry on.", file=sys.stderr)
        sys.exit(128 + number)
