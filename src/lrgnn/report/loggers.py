"""A run's scalars, sent to one Lightning logger. Every logger gets the same ones."""

import importlib.util
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger

from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import LoggerConfig
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.space import kind_of
from lrgnn.core.specs import TARGET, blamed_on, instantiate, resolve
from lrgnn.method.space import OFF
from lrgnn.nas.history import Epoch
from lrgnn.train.learner import Row
from lrgnn.train.store import as_logged

SEARCH_AXIS = "search_epoch"  # that all seeds share
# What a reader wants first. Viewers sort their charts by name, so the names begin with a number.
HEADLINES = {
    "supernet_loss": "1_loss/seed{}",
    "constant_loss": "1_loss/guess{}",
    "depth": "2_depth/seed{}",
    "entropy": "3_entropy/seed{}",
    "validation_score": "4_score/seed{}",
}


@dataclass(frozen=True)
class LoggedRun:
    """What lrgnn's own loggers are built from."""

    config: Config
    id: str  # kept in the run's folder, so that a resumed run is the same run
    name: str
    group: str | None
    say: Callable[[str], None]
    example: str  # a graph or a node


def tensorboard(run: LoggedRun) -> Logger:
    return TensorBoardLogger(run.config.out, name="tensorboard", default_hp_metric=False)


def csv(run: LoggedRun) -> Logger:
    return CSVLogger(run.config.out, name="csv")


def check_logger(settings: LoggerConfig) -> None:
    if settings.spec[TARGET] is None:
        return
    with blamed_on(f"logger.{TARGET}"):
        target = resolve(settings.spec[TARGET])
    if target is tensorboard and not any(
        map(importlib.util.find_spec, ["tensorboard", "tensorboardX"])
    ):
        raise UserError("logger=tensorboard needs: pip install '.[tensorboard]' in the checkout.")


class Tracker:
    """No logger can cost a result: a call that fails is named, and the run goes on without it.

    lrgnn's own loggers may also have `log_alpha`, `search_ended` and `ended`.
    """

    def __init__(self, say: Callable[[str], None]) -> None:
        self._logger: Any = None
        self._say, self._name, self._has_failed = say, "", False
        self._histories: defaultdict[int, list[Epoch]] = defaultdict(list)

    @contextmanager
    def opened(self, run: LoggedRun) -> Iterator[None]:
        config = run.config
        spec, self._name, status = config.logger.spec, config.logger.name, "failed"
        if config.logger.is_outside and spec[TARGET]:
            with blamed_on(f"logger.{TARGET}={spec[TARGET]}"):
                if not isinstance(logger := instantiate(spec), Logger):
                    raise UserError("it is not a pytorch_lightning.loggers.Logger.")
                self._logger = logger
        elif spec[TARGET]:
            with self._guarded():
                self._logger = instantiate(spec, run)
        self._call("log_hyperparams", flatten(config.decisive()))
        try:
            yield
            status = "success"
        finally:
            self._call("finalize", status)

    def trained(self, series: str, rows: Sequence[Row], known: int) -> None:
        """Further epochs of one fit, after so many `known` ones."""
        for number, row in enumerate(rows, start=known + 1):
            self._call("log_metrics", _in_series(series, number, row), step=number)

    def searched(self, seed: int, epochs: Sequence[Epoch]) -> None:
        """Further epochs of one search seed."""
        for epoch in epochs:
            (history := self._histories[seed]).append(epoch)
            scalars = _search_scalars(seed, len(history), epoch)
            if epoch.weights and hasattr(self._logger, "log_alpha"):
                self._call("log_alpha", scalars, len(history), seed, epoch.weights)
            else:
                self._call("log_metrics", scalars, step=len(history))

    def search_ended(self, histories: Sequence[list[Epoch]], pictures: Mapping[str, bytes]) -> None:
        for seed, history in enumerate(histories):
            self.searched(seed, history[len(self._histories[seed]) :])
        self._call("search_ended", [history[-1].weights for history in histories], pictures)

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        summary = {"depth": result["depth"], "seconds": result["seconds"]["total"]}
        for part in {"validation", "test"} & result.keys():
            summary |= {f"{part}/{name}": result[part][name] for name in ("mean", "std")}
        if control := result.get("control"):
            summary["control/mean"] = control["test"]["mean"]
            summary["control/difference"] = control["difference"]
        self._call("log_metrics", summary, step=0)
        self._call("ended", result, pictures)

    def _call(self, method: str, *args: Any, **kwargs: Any) -> None:
        if hasattr(self._logger, method):
            with self._guarded():
                getattr(self._logger, method)(*args, **kwargs)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._has_failed:
                reason = first_line(error)
                self._say(f"Note: logger={self._name} failed, and the run goes on: {reason}")
            self._has_failed = True


def shown_options(decision: str, options: Sequence[str]) -> list[str]:
    """OFF is only the mirror image of ON, and a single option has nothing to show."""
    if kind_of(decision) == "connection":
        return [option for option in options if option != OFF]
    return list(options) if len(options) > 1 else []


def alpha_key(seed: int, decision: str, option: str) -> str:
    return f"alpha_seed{seed}_{kind_of(decision)}/{decision}_{option}"


def _search_scalars(seed: int, number: int, epoch: Epoch) -> Row:
    rest = {name: value for name, value in epoch.metrics.items() if name not in HEADLINES}
    scalars = _in_series(f"search_seed{seed}", number, as_logged(rest)) | {SEARCH_AXIS: number}
    for name in HEADLINES.keys() & epoch.metrics.keys():
        scalars[HEADLINES[name].format(seed)] = epoch.metrics[name]
    for decision, options in epoch.weights.items():
        for option in shown_options(decision, list(options)):
            scalars[alpha_key(seed, decision, option)] = options[option]
    return scalars


def _in_series(series: str, epoch: int, scalars: Row) -> Row:
    return {f"{series}/{name}": value for name, value in ({"epoch": epoch} | scalars).items()}
