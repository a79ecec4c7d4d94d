"""A run's scalars, sent to one Lightning logger. Every logger gets the same ones."""

import importlib.util
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger

from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import LoggerConfig
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.space import Weights
from lrgnn.core.specs import TARGET, blamed_on, instantiate, resolve
from lrgnn.report.listener import Listener, Rows


@dataclass(frozen=True)
class LoggedRun:
    """What lrgnn's own loggers are built from."""

    config: Config
    id: str  # kept in the run's folder, so that a resumed run is the same run
    name: str
    group: str | None
    say: Callable[[str], None]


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


@contextmanager
def opened_logger(
    config: Config, run_id: str, name: str, group: str | None, say: Callable[[str], None]
) -> Iterator[Listener]:
    """No logger can cost a result: one that fails is named, and the run goes on without it."""
    spec, scalars = config.logger.spec, _Scalars(config.logger.name, say)
    if config.logger.is_outside and spec[TARGET]:
        with blamed_on(f"logger.{TARGET}={spec[TARGET]}"):
            if not isinstance(logger := instantiate(spec), Logger):
                raise UserError("it is not a pytorch_lightning.loggers.Logger.")
            scalars.logger = logger
    with scalars.guarded():
        if spec[TARGET]:
            scalars.logger = scalars.logger or instantiate(
                spec, LoggedRun(config, run_id, name, group, say)
            )
            scalars.logger.log_hyperparams(flatten(config.decisive()))
    status = "failed"
    try:
        yield scalars
        status = "success"
    finally:
        scalars.close(status)


class _Scalars(Listener):
    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        self.logger: Any = None
        self._name, self._say, self._failed = name, say, False
        self._sent: Counter[str] = Counter()  # series -> epochs

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._failed:
                self._say(
                    f"Note: logger={self._name} failed, and the run goes on: {first_line(error)}"
                )
            self._failed = True

    def logged(self, series: str, rows: Rows) -> None:
        if self.logger is None or self._failed or len(rows) <= self._sent[series]:
            return
        with self.guarded():
            for epoch, row in list(enumerate(rows, start=1))[self._sent[series] :]:
                named = {k[1:] if k[0] == "/" else f"{series}/{k}": v for k, v in row.items()}
                self.logger.log_metrics({f"{series}/epoch": epoch} | named, step=epoch)
            self._sent[series] = len(rows)

    def search_began(self, start: Weights, shared_kinds: Sequence[str]) -> None:
        if isinstance(self.logger, Listener):
            self.logger.search_began(start, shared_kinds)

    def pictured(self, pictures: Mapping[str, bytes]) -> None:
        if isinstance(self.logger, Listener) and not self._failed:
            with self.guarded():
                self.logger.pictured(pictures)

    def ended(self, result: Mapping[str, Any], pictures: Mapping[str, bytes]) -> None:
        if self.logger is None or self._failed:
            return
        summary = {"depth": result["depth"], "seconds": result["seconds"]["total"]}
        for part in {"validation", "test"} & result.keys():
            summary |= {f"{part}/{name}": result[part][name] for name in ("mean", "std")}
        with self.guarded():
            self.logger.log_metrics(summary, step=0)
            if isinstance(self.logger, Listener):
                self.logger.ended(result, pictures)

    def close(self, status: str) -> None:
        with self.guarded():
            if self.logger is not None:
                self.logger.finalize(status)
