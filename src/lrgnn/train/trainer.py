"""Lightning's Trainer with the user's arguments and callbacks: quiet, and a good guest."""

import logging
import math
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pytorch_lightning as pl
import torch
from pytorch_lightning import callbacks as stock
from pytorch_lightning.callbacks import Callback, Checkpoint, ProgressBar
from pytorch_lightning.loggers.logger import DummyLogger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException

from lrgnn.core.errors import Interrupted, UserError
from lrgnn.core.specs import TARGET, Spec, arguments, blamed_on, instantiate, resolve
from lrgnn.train.learner import Row
from lrgnn.train.modules import FoldModule
from lrgnn.train.store import STORED_NAMES, as_logged

_DRY_RUN_STEPS = 2
_REFUSED = {
    stock.BackboneFinetuning: "these networks have no backbone. See command=finetune checkpoint=",
    stock.BasePredictionWriter: "predictions do not pass through the Trainer. Use command=predict",
    stock.BatchSizeFinder: "every fit must use one batch size. Set dataset.batch_size=",
    stock.LearningRateFinder: "every fit must use its trial's learning rate. See tune.lr",
    stock.ModelPruning: "pruned weights have other names, which a saved model cannot load",
}
# They need one optimiser and one loss that Lightning handles, which a supernet does not have.
_NOT_FOR_SUPERNETS = (
    *(stock.StochasticWeightAveraging, stock.WeightAveraging),
    *(stock.GradientAccumulationScheduler, stock.SpikeDetection),
)


@dataclass(frozen=True)
class TrainerOptions:
    arguments: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Mapping[str, Spec] = field(default_factory=dict)

    def monitors(self) -> dict[str, str | None]:
        """What each callback watches, if anything."""
        watched = {}
        for name, spec in self.callbacks.items():
            with blamed_on(f"callbacks.{name}"), _quietly():
                if not isinstance(callback := instantiate(spec), Callback):
                    raise UserError(f"{spec[TARGET]} is not a pytorch_lightning.Callback.")
                if type(callback) is stock.BaseFinetuning:
                    raise UserError("BaseFinetuning is only a base class.")
                for reason in (why for kind, why in _REFUSED.items() if isinstance(callback, kind)):
                    raise UserError(f"{type(callback).__name__} cannot work here: {reason}.")
                watched[name] = getattr(callback, "monitor", None)
        return watched

    def dry_run(self, module: FoldModule, folder: Path) -> tuple[Self, set[str]]:
        """A few steps. Returns the options with the callbacks that fit it, and what it logs."""
        rows: list[Row] = []
        short = {"limit_train_batches": _DRY_RUN_STEPS, "check_val_every_n_epoch": 1}
        short |= {"val_check_interval": None, "min_epochs": None, "min_steps": None}  # type: ignore[dict-item]
        train(module, 1, TrainerOptions({**self.arguments, **short}), folder, rows.append)
        logged = {name for row in rows for name in as_logged(row)} | set(module.metrics)
        fitting = [name for name, watched in self.monitors().items() if watched in (None, *logged)]
        if not module.automatic_optimization:
            built = {name: instantiate(self.callbacks[name]) for name in fitting}
            fitting = [name for name in fitting if not isinstance(built[name], _NOT_FOR_SUPERNETS)]
        return replace(self, callbacks={name: self.callbacks[name] for name in fitting}), logged


def make_module(spec: Spec, base: type[FoldModule], *args: Any, **kwargs: Any) -> Any:
    if not (isinstance(kind := resolve(spec[TARGET]), type) and issubclass(kind, base)):
        raise UserError(f"{spec[TARGET]} is not a subclass of lrgnn.{base.__name__}.")
    return kind(*args, **kwargs | arguments(spec))


def train(
    module: FoldModule,
    epochs: int,
    options: TrainerOptions,
    folder: Path,
    after_epoch: Callable[[Row], None] = lambda row: None,
    extra_callbacks: Sequence[Callback] = (),
    first_epoch: int = 0,
) -> None:
    """`after_epoch` gets all that was logged in each epoch, unless the training has diverged."""
    device, guest = torch.device(module.store.device), _Guest()
    given = arguments(options.arguments)
    if given.get("precision") == "auto":
        given["precision"] = "bf16-mixed" if module.gains_from_bfloat16() else "32-true"
    with _quietly():
        callbacks = [*map(instantiate, options.callbacks.values()), *extra_callbacks]
        trainer = pl.Trainer(
            **{
                "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
                "enable_model_summary": False,
                "num_sanity_val_steps": 0,
                **module.trainer_arguments(given),
            },
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            max_epochs=epochs,
            default_root_dir=folder,
            logger=(logger := _Latest()),
            callbacks=[guest, *callbacks, _EpochEnd(logger, after_epoch)],
            # Under Slurm, Lightning would take over the signals that submitit requeues on.
            plugins=[LightningEnvironment()],
        )
        progress: Any = trainer.fit_loop.epoch_progress.current
        progress.ready = progress.started = progress.processed = progress.completed = first_epoch
        try:
            trainer.fit(module)
        except SIGTERMException:  # It came before the first epoch, and would exit with status 0.
            raise Interrupted(signal.SIGTERM) from None
        except SystemExit:  # Lightning's answer to Ctrl-C, which it then ignores for good.
            guest.restore(signal.SIGINT)
            if trainer.interrupted:
                raise KeyboardInterrupt from None
            raise
    module.to(device).float()  # Lightning leaves it on the host, and at its own precision.


class _Guest(Callback):
    """Lightning ends a fit on SIGTERM, but under Slurm a job must live on to be requeued."""

    def __init__(self) -> None:
        self._handlers = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGINT)}

    def restore(self, number: signal.Signals) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and self._handlers[number] is not None:
            signal.signal(number, self._handlers[number])

    def on_train_start(self, *_: Any) -> None:
        self.restore(signal.SIGTERM)


class _Latest(DummyLogger):
    """Fits run in workers, so the run's loggers get their scalars through `after_epoch`."""

    def __init__(self) -> None:
        super().__init__()
        self.latest: dict[str, Any] = {}

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        if "epoch" not in metrics:  # What Lightning itself sends is in callback_metrics.
            self.latest |= metrics


class _EpochEnd(Checkpoint):
    """Lightning calls checkpoints last, when the module and the other callbacks have logged."""

    def __init__(self, logger: _Latest, after_epoch: Callable[[Row], None]) -> None:
        self._logger, self._after_epoch = logger, after_epoch

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        if module.diverged:
            return
        others = self._logger.latest | trainer.callback_metrics
        row = {name: float(value) for name, value in others.items() if name not in STORED_NAMES}
        row |= {STORED_NAMES.get(name, name): value for name, value in module.metrics.items()}
        module.metrics, self._logger.latest = {}, {}
        self._after_epoch({name: value for name, value in row.items() if math.isfinite(value)})


@contextmanager
def _quietly() -> Iterator[None]:
    """Without banners, or advice on loaders and idle accelerators, none of which applies."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"(pytorch_lightning|lightning_fabric)\b")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
